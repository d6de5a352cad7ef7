// Package documents gets a record's PDF through the dispatcher and sends it, for
// the REST route and the console alike.
package documents

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// Suffix follows a record's id in the address of its PDF.
const Suffix = ".pdf"

// Request asks for the file ID.pdf of a model. It can run no other kind of tool.
func Request(auth access.Auth, client, model, file string) dispatch.Request {
	args, _ := json.Marshal(map[string]string{"id": strings.TrimSuffix(file, Suffix)}) // text always encodes
	return dispatch.Request{Auth: auth, Tool: model + "__" + recordapi.DocumentCommand, Args: args, ClientName: client, OnlyDocument: true}
}

// NotFound reports whether the model has no document for the caller, or no such record.
// An id is all that can be denied.
func NotFound(resp dispatch.Response) bool {
	return resp.Outcome == dispatch.UnknownTool || resp.Outcome == dispatch.Denied || resp.Class == recordapi.ClassNoRecord
}

// Read takes the document from the answer of a call that ran.
func Read(resp dispatch.Response) (recordapi.Document, error) {
	var answer struct{ Value recordapi.Document }
	err := json.Unmarshal(resp.JSON, &answer)
	return answer.Value, err
}

var notInFileName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// Send has a browser show the file, and nobody keep it.
func Send(w http.ResponseWriter, d recordapi.Document) error {
	name := strings.Trim(fmt.Sprintf("%.100s", notInFileName.ReplaceAllString(d.Name, "-")), "-")
	if name == "" {
		name = "document"
	}
	header := w.Header()
	header.Set("Content-Type", "application/pdf")
	header.Set("Content-Length", strconv.Itoa(len(d.PDF)))
	header.Set("Content-Disposition", mime.FormatMediaType("inline", map[string]string{"filename": name + Suffix}))
	header.Set("Cache-Control", "no-store")
	// A browser's own viewer is an embedded object with inline styles.
	header.Set("Content-Security-Policy", "default-src 'none'; object-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	_, err := w.Write(d.PDF)
	return err
}
