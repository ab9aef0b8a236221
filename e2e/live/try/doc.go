// Package try follows docs/try.md on real workers, and opens its pages in a real browser. Its tests need the build tag "live".
package try
