package csvfile

import (
	"archive/zip"
	"bytes"
	"slices"
	"strings"

	"github.com/gabriel-vasile/mimetype"
	"github.com/richardlehane/mscfb"
)

const (
	zipType    = "application/zip"
	officeType = "application/x-ole-storage"
	pdfType    = "application/pdf"

	saveAgain = "save it as an Excel workbook (.xlsx) or as CSV"
)

// isA also reports whether t is built on the named type, as a workbook is on zip.
func isA(t *mimetype.MIME, name string) bool {
	return t != nil && (t.Is(name) || isA(t.Parent(), name))
}

func unsupported(what, wayOut string) error {
	return &Error{Message: "the file is " + what + ": " + wayOut, Unsupported: true}
}

// whyUnsupported is nil for text, and for bytes of no known type.
func whyUnsupported(t *mimetype.MIME) error {
	extension := t.Extension()
	switch kind, _, _ := strings.Cut(t.String(), "/"); {
	case slices.Contains([]string{"", ".txt", ".csv", ".tsv"}, extension):
		return nil
	case extension == ".ods", extension == ".ots":
		return unsupported("an OpenDocument spreadsheet (.ods)", saveAgain)
	case extension == ".html":
		return unsupported("a web page (HTML), whatever its name", "open it in a spreadsheet program, and "+saveAgain)
	case slices.Contains([]string{".zip", ".gz", ".7z", ".rar", ".tar", ".bz2", ".xz", ".zst"}, extension):
		return unsupported("an archive ("+extension+")", "unpack it, and import the .xlsx or CSV file inside")
	case t.Is(pdfType):
		return unsupported("a PDF document", "export the data as .xlsx or CSV from the program that made it")
	case kind == "image":
		return unsupported("an image ("+extension+")", "enter its table in a spreadsheet, and "+saveAgain)
	}
	return unsupported("of the type "+strings.ToUpper(extension[1:])+" ("+extension+")", "put its table in a spreadsheet, and "+saveAgain)
}

// whyNoWorkbook goes by the parts of an archive, as its first bytes tell few types apart.
func whyNoWorkbook(archive *zip.Reader, t *mimetype.MIME) error {
	has := func(prefix string) bool {
		return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return strings.HasPrefix(f.Name, prefix) })
	}
	switch {
	case has("xl/workbook.bin"):
		return unsupported("a binary Excel workbook (.xlsb)", saveAgain)
	case has("xl/"), t.Extension() == ".xlsx":
		return nil
	case has("Index/Document.iwa"), has("Index.zip"):
		return unsupported("an Apple Numbers document (.numbers), or one of Pages or Keynote", "export it to Excel (.xlsx) or to CSV")
	}
	return whyUnsupported(t)
}

// whyOfficeUnsupported is for the container of the old Office formats, in which an encrypted workbook also comes.
func whyOfficeUnsupported(content []byte) error {
	if container, err := mscfb.New(bytes.NewReader(content)); err == nil {
		for _, stream := range container.File {
			if stream.Name == "EncryptedPackage" {
				return unsupported("encrypted with a password", "open it, remove the password, and "+saveAgain)
			}
		}
	}
	return unsupported("in an old Office format, such as Excel 97-2003 (.xls)", saveAgain)
}
