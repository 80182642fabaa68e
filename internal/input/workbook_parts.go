package input

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"

	"github.com/crowdstream/crowdstream/internal/phrase"
)

// The kinds of part that a table needs, by root element, in the order in which they are measured.
const (
	stringsPart = "sst"
	sheetPart   = "worksheet"
)

var neededParts = []string{"Types", "Relationships", "workbook", "styleSheet", stringsPart, sheetPart}

// screenWorkbook returns a workbook that is safe to give to excelize, which unzips every part and
// builds any row or table whatever its size. Pictures, pivot caches and the like are left out,
// and the other parts are held to the limits.
func screenWorkbook(data []byte) (io.Reader, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, unreadableWorkbook(err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	parts, err := sortParts(archive.File)
	if err != nil {
		return nil, err
	}
	gauge := newWorkbookGauge(parts[sheetPart])
	var screened bytes.Buffer
	kept := zip.NewWriter(&screened)
	for _, kind := range neededParts {
		for _, part := range parts[kind] {
			if err := gauge.measure(kind, part); err != nil {
				return nil, fmt.Errorf("the workbook's %s: %w", phrase.Quote(part.Name), err)
			}
			if err := kept.Copy(part); err != nil {
				return nil, unreadableWorkbook(err)
			}
		}
	}
	return &screened, kept.Close()
}

func sortParts(files []*zip.File) (map[string][]*zip.File, error) {
	parts := map[string][]*zip.File{}
	room := uint64(maxUnzippedBytes)
	for _, file := range files {
		if file.UncompressedSize64 > room { // archive/zip reads no more than a part declares
			return nil, fmt.Errorf("the workbook unzips to more than the limit of %d GiB; save it as CSV", maxUnzippedBytes>>30)
		}
		room -= file.UncompressedSize64
		root, err := rootOf(file)
		if err != nil {
			return nil, unreadableWorkbook(err)
		}
		if slices.Contains(neededParts, root) {
			parts[root] = append(parts[root], file)
		}
	}
	return parts, nil
}

// rootOf returns the name of a part's first element, or nothing if the part is not XML.
func rootOf(part *zip.File) (string, error) {
	content, err := part.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	decoder := xml.NewDecoder(io.LimitReader(content, 64<<10))
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	for {
		token, err := decoder.RawToken()
		if _, damaged := errors.AsType[flate.CorruptInputError](err); damaged || errors.Is(err, zip.ErrChecksum) {
			return "", err
		} else if err != nil {
			return "", nil
		}
		if element, ok := token.(xml.StartElement); ok {
			return element.Name.Local, nil
		}
	}
}

func unreadableWorkbook(cause error) error {
	return fmt.Errorf("the file is not a readable .xlsx workbook: %w", cause)
}
