// Package page writes the command's HTML pages. Each is one file that needs no other, and runs no script.
package page

import (
	_ "embed" // for the frame
	"html/template"
	"io"
)

//go:embed page.html
var frame string

// Write puts a body into the frame that all pages share. The body is a template that defines "body", and may call
// "chart" with a [Chart] and "table" with rows of text, the headings first. The data must have a Title and a Subtitle.
func Write(w io.Writer, body string, data map[string]any) error {
	page, err := template.New("page").Parse(frame + body)
	if err != nil {
		return err
	}
	return page.Execute(w, data)
}
