package input

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crowdstream/crowdstream/schemas"
)

const (
	sheetPath   = "xl/worksheets/sheet1.xml"
	stringsPath = "xl/sharedStrings.xml"
	stylesPath  = "xl/styles.xml"
)

// insertion is text to put into a part of a workbook, before a mark that the part has.
type insertion struct{ part, mark, text string }

// swollen returns a workbook of one answer, with text inserted.
func swollen(t *testing.T, insertions ...insertion) string {
	plain := workbook(t, map[string][][]any{"Sheet1": {{"task", "worker", "label"}, {"t", "w", "a"}}}, nil)
	archive, err := zip.NewReader(strings.NewReader(plain), int64(len(plain)))
	require.NoError(t, err)
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	writer.RegisterCompressor(zip.Deflate, func(to io.Writer) (io.WriteCloser, error) { return flate.NewWriter(to, flate.BestSpeed) })
	for _, part := range archive.File {
		data, err := fs.ReadFile(archive, part.Name)
		require.NoError(t, err)
		content := string(data)
		for _, in := range insertions {
			if in.part == part.Name {
				require.Contains(t, content, in.mark)
				content = strings.Replace(content, in.mark, in.text+in.mark, 1)
			}
		}
		to, err := writer.Create(part.Name)
		require.NoError(t, err)
		_, err = io.WriteString(to, content)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return out.String()
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestASwollenWorkbookIsRefusedInLittleMemory(t *testing.T) {
	repeat := strings.Repeat
	rows := func(text string) insertion { return insertion{sheetPath, "</sheetData>", text} }
	shared := func(text string) insertion { return insertion{stringsPath, "</sst>", text} }
	styles := func(text string) insertion { return insertion{stylesPath, "</cellXfs>", text} }
	long := repeat("x", maxRowBytes+1)
	mebibyte := long[:1<<20]
	for name, c := range map[string]struct {
		want       string
		insertions []insertion
	}{
		"a cell":               {"limit of 16 MiB", []insertion{rows(`<row><c t="str"><v>` + long + `</v></c></row>`)}},
		"a cell in pieces":     {"row 3 is longer", []insertion{rows(`<row><c t="str"><v>` + repeat("<![CDATA[<row>"+mebibyte+"]]>", 17) + `</v></c></row>`)}},
		"a shared string":      {"limit of 16 MiB", []insertion{shared("<si>" + repeat("<r><t>"+mebibyte+"</t></r>", 17) + "</si>")}},
		"a string used often":  {"row 3 is longer", []insertion{shared("<si><t>" + mebibyte + "</t></si>"), rows("<row>" + repeat(`<c t="s"><v>6</v></c>`, 200) + "</row>")}},
		"cells":                {"row 3 has more than 65536 columns", []insertion{rows("<row>" + repeat("<x:c/>", maxColumns+1) + "</row>")}},
		"rows of one number":   {"row 3 has more than 65536 columns", []insertion{rows(repeat(`<row xr="9" r = '3'><c><v>1</v></c></row>`, maxColumns+1))}},
		"rows":                 {"more rows than the limit", []insertion{rows(repeat("<row/>", 1<<20))}},
		"nesting":              {"nested deeper", []insertion{rows(repeat("<a>", maxXMLDepth))}},
		"attributes":           {"tag is longer", []insertion{rows("<row" + repeat(` a=">"`, 1<<18) + "/>")}},
		"many shared strings":  {"more shared strings", []insertion{shared(repeat("<si/>", 2*spareStrings))}},
		"large shared strings": {"200 times", []insertion{shared(repeat("<si><t>"+mebibyte+"</t></si>", 33))}},
		"styles":               {"the styles", []insertion{styles(repeat("<xf/>", maxOutlineElements))}},
		"a number format":      {"number format", []insertion{styles(`<numFmt formatCode="` + long[:maxFormatBytes] + `"/>`)}},
	} {
		content := swollen(t, c.insertions...)
		allocated := allocatedBy(func() { assert.ErrorContains(t, readWith(Labels, content, LabelFlags{}).err, c.want, name) })
		assert.Less(t, allocated, uint64(4*maxRowBytes), name)
	}
}

func TestPartsThatHoldNoTableAreNotUnzipped(t *testing.T) {
	content := swollen(t, insertion{"xl/theme/theme1.xml", "</a:theme>", strings.Repeat("x", maxRowBytes)})
	allocated := allocatedBy(func() { assert.Equal(t, "t w a", brief(readWith(Labels, content, LabelFlags{}).events)) })
	assert.Less(t, allocated, uint64(maxRowBytes))
}

func TestASwollenRowOfTextIsRefusedInLittleMemory(t *testing.T) {
	table := manyRows("task,worker,label\n", sampleRows+1, func(i int) string { return fmt.Sprint(i, ",w,a") })
	for want, content := range map[string]string{
		"more than 65536 columns":  table + strings.Repeat(",", maxRowBytes/2) + "x\n",
		"more than 4096 different": "[{" + manyRows("", 600_000, func(i int) string { return fmt.Sprintf(`"%d":1,`, i) }) + `"a":1}]`,
		"label lists more than":    `{"task":"t","worker":"w","label":[` + strings.Repeat("1,", 2<<20) + "1]}",
		"keys are longer":          manyRows("", 17, func(i int) string { return fmt.Sprintf(`{"%d%s":1}`, i, strings.Repeat("k", 1<<20)) }),
	} {
		allocated := allocatedBy(func() { assert.ErrorContains(t, readWith(Labels, content, LabelFlags{}).err, want) })
		assert.Less(t, allocated, uint64(6*maxRowBytes), want)
	}
}

// Events point into the text they came from, so a batch or a sample keeps all of it in memory.
func TestLongRowsMakeShortBatches(t *testing.T) {
	row := `{"task":"t","worker":"w","label":"a"}` + strings.Repeat(" ", 1<<20) + "\n"
	var rows []io.Reader
	for range 2 * heldBytes >> 20 {
		rows = append(rows, strings.NewReader(row))
	}
	var sizes []int
	_, err := Labels(t.Context(), Source{Path: "-", Stdin: io.MultiReader(rows...)}, LabelFlags{}, func(batch []schemas.Label) error {
		sizes = append(sizes, len(batch))
		return nil
	})
	require.NoError(t, err)
	assert.LessOrEqual(t, slices.Max(sizes), heldBytes>>20+2)
}
