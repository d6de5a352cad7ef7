package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

const stringsPart = "xl/sharedStrings.xml"

// outlineParts are read as the library opens a file, which can't be interrupted.
var outlineParts = []string{"[content_types].xml", "_rels/.rels", "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml"}

// load gives the library nothing that has not been measured. It opens the outline,
// in which the other parts are empty, and then gets the strings and the sheets.
func load(ctx context.Context, archive *zip.Reader, limits Limits) (*excelize.File, error) {
	var outline bytes.Buffer
	packer, size, parts := zip.NewWriter(&outline), extent{Limits: limits}, map[string][]byte{}
	for _, part := range archive.File {
		name := strings.ReplaceAll(part.Name, `\`, "/")
		if !strings.HasSuffix(strings.ToLower(name), ".xml") && !strings.HasSuffix(name, ".rels") || strings.HasPrefix(name, "xl/theme/") {
			continue
		}
		text, err := unpack(ctx, part)
		if err != nil {
			return nil, err
		}
		packed, err := packer.CreateHeader(&zip.FileHeader{Name: name})
		switch {
		case err != nil:
		case slices.Contains(outlineParts, strings.ToLower(name)):
			if err = size.addOutline(ctx, text); err == nil {
				_, err = packed.Write(text)
			}
		case strings.EqualFold(name, stringsPart):
			parts[stringsPart] = withPlainBreaks(text)
		case bytes.Contains(text, []byte("sheetData")):
			parts[name] = withPlainBreaks(text)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := size.addStrings(ctx, parts[stringsPart]); err != nil {
		return nil, err
	}
	if err := packer.Close(); err != nil {
		return nil, err
	}
	file, err := excelize.OpenReader(&outline, excelize.Options{RawCellValue: true})
	if err != nil {
		return nil, err
	}
	for name, text := range parts {
		if name != stringsPart {
			if text, err = size.addSheet(ctx, text); err != nil {
				return nil, err
			}
		}
		file.Pkg.Store(name, append([]byte(transcoded), text...))
	}
	return file.CharsetTranscoder(func(_ string, r io.Reader) (io.Reader, error) { return interruptible{ctx, r}, nil }), nil
}

// The library decodes a whole part in one call, and takes no context. With this
// declaration it reads the part through our transcoder, which can stop it.
const transcoded = `<?xml version="1.0" encoding="interruptible"?>`

type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

func unpack(ctx context.Context, part *zip.File) ([]byte, error) {
	r, err := part.Open()
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(interruptible{ctx, r})
	return text, errors.Join(err, r.Close())
}

// escape is how a workbook spells a control character.
var escape = regexp.MustCompile(`_x[[:xdigit:]]{4}_`)

// withPlainBreaks spells line breaks and tabs as XML does, since the library copies
// a text for each escape in it, at each use.
func withPlainBreaks(part []byte) []byte {
	if !bytes.Contains(part, []byte("_x000")) || bytes.Contains(part, []byte("<![CDATA[")) {
		return part
	}
	// After an escaped underscore, the rest is no escape.
	return []byte(strings.NewReplacer("_x005F_", "_x005F_", "_x005f_", "_x005F_", "_x000D_", "&#13;", "_x000d_", "&#13;", "_x000A_", "&#10;", "_x000a_", "&#10;", "_x0009_", "&#9;").Replace(string(part)))
}
