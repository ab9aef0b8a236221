package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// output is the flags that choose the form of a result.
type output struct {
	json bool
	html string
}

// A printable is the result of simulate, tune or status.
type printable interface {
	WriteText(io.Writer) error
	WriteJSON(io.Writer) error
	WriteHTML(io.Writer) error
}

func (o *output) addFlags(command *cobra.Command) {
	command.Flags().BoolVar(&o.json, "json", false, "print one JSON object in place of the table")
	command.Flags().StringVar(&o.html, "html", "", "also write a page with plots to this `file`")
}

func (o output) checkPage() error {
	if strings.HasPrefix(o.html, "--") {
		return fmt.Errorf("--html is %q: give it the name of the file to write", o.html)
	}
	if _, err := os.Stat(filepath.Dir(o.html)); err != nil {
		return fmt.Errorf("--html is %q: use a folder that exists: %w", o.html, err)
	}
	if page, err := os.Stat(o.html); err == nil && page.IsDir() {
		return fmt.Errorf("--html is %q, a folder: give it the name of the file to write", o.html)
	}
	return nil
}

// print writes the page last, so that a failure to write it does not lose a long run's result.
func (o output) print(result printable, stdout io.Writer) error {
	write := result.WriteText
	if o.json {
		write = result.WriteJSON
	}
	if err := write(stdout); err != nil || o.html == "" {
		return err
	}
	var page bytes.Buffer
	if err := cmp.Or(result.WriteHTML(&page), os.WriteFile(o.html, page.Bytes(), 0o644)); err != nil {
		return fmt.Errorf("write --html: %w", err)
	}
	return nil
}
