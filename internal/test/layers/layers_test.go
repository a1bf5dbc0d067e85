package layers_test

import (
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layer is a row of the architecture.
type layer struct {
	name string
	// parts stand side by side, and may not import each other. Each is a list of
	// directories. A package belongs to the deepest listed directory that holds it.
	parts [][]string
	// pure is set if the layer does no I/O.
	pure bool
}

// layers are listed from the top. A package may import its own part and any layer below.
var layers = []layer{
	{name: "tests", parts: [][]string{{"internal/test"}}},
	{name: "programs", parts: [][]string{{"cmd", "internal/cli"}, {"examples"}}},
	{name: "adapters", parts: [][]string{{"gormdialect"}, {"monosqltest"}, {"otelmonosql"}}},
	// backend makes the driver's DynamoDB client, and joins the catalogs of pools that share an engine.
	{name: "front ends", parts: [][]string{{".", "internal/dynamo/backend"}, {"internal/server"}}},
	{name: "session", parts: [][]string{{"internal/session"}}},
	{name: "statements", parts: [][]string{{"internal/sql/exec"}, {"internal/schemachange"}}},
	{name: "stored state", parts: [][]string{{"internal/catalog"}, {"internal/storage"}}},
	{name: "DynamoDB and temporary files", parts: [][]string{{"internal/dynamo"}, {"internal/dynamo/local"}, {"internal/sql/spill"}}},

	{name: "public planner and codec", pure: true, parts: [][]string{{"planner"}, {"codec"}}},
	{name: "SQL", pure: true, parts: [][]string{{"internal/sql"}}},
	{name: "items and tables", pure: true, parts: [][]string{{"internal/dynamo/attr", "internal/dynamo/physical", "internal/dynamo/settings"}}},
	{name: "base", pure: true, parts: [][]string{{"internal/sql/sqlerr", "internal/support"}}},
}

// doesIO reports whether a package outside the module is one through which code reaches a file, a process or the network.
func doesIO(path string) bool {
	const sdk = "github.com/aws/aws-sdk-go-v2"
	if strings.HasSuffix(path, "/types") || slices.Contains([]string{sdk + "/feature/dynamodb/attributevalue", "net/netip", "net/url", "database/sql/driver"}, path) {
		return false // These only declare types or convert values.
	}
	return slices.ContainsFunc([]string{"os", "net", "syscall", "io/ioutil", "database/sql", "go.etcd.io/bbolt", sdk}, func(root string) bool {
		return within(path, root)
	})
}

const module = "github.com/monosql/monosql"

func within(path, directory string) bool {
	return path == directory || strings.HasPrefix(path, directory+"/")
}

// place is the position of a package in layers.
type place struct{ layer, part int }

func placeOf(directory string) (found place, ok bool) {
	deepest := ""
	for l, layer := range layers {
		for p, part := range layer.parts {
			for _, listed := range part {
				if within(directory, listed) && len(listed) > len(deepest) {
					found, deepest = place{l, p}, listed
				}
			}
		}
	}
	return found, deepest != ""
}

// objection says why a directory's package may not import a path. It is empty if it may.
func objection(directory, imported string) string {
	from, ok := placeOf(directory)
	if !ok {
		return "it is in no layer"
	}
	if !within(imported, module) {
		if layers[from.layer].pure && doesIO(imported) {
			return fmt.Sprintf("the layer %q does no I/O", layers[from.layer].name)
		}
		return ""
	}
	to, ok := placeOf(filepath.ToSlash(filepath.Clean("." + strings.TrimPrefix(imported, module))))
	switch {
	case !ok:
		return "that is in no layer"
	case to.layer < from.layer:
		return fmt.Sprintf("the layer %q is above %q", layers[to.layer].name, layers[from.layer].name)
	case to.layer == from.layer && to.part != from.part:
		return fmt.Sprintf("they stand side by side in the layer %q", layers[from.layer].name)
	}
	return ""
}

// readImports returns what each of the module's packages imports outside its tests, by directory.
// It reads the files itself, unlike go list, so that go test runs the test again when one changes.
func readImports(root string) (map[string][]string, error) {
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(directory string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if directory != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		pkg, err := build.ImportDir(filepath.Join(root, directory), 0)
		if _, empty := errors.AsType[*build.NoGoError](err); empty {
			return nil
		}
		imports[directory] = pkg.Imports
		return err
	})
	return imports, err
}

func TestImportsFollowTheLayers(t *testing.T) {
	imports, err := readImports("../../..")
	if err != nil {
		t.Fatal(err)
	}
	for _, directory := range slices.Sorted(maps.Keys(imports)) {
		for _, imported := range imports[directory] {
			if why := objection(directory, imported); why != "" {
				t.Errorf("%s imports %s, but %s", directory, imported, why)
			}
		}
	}
	directories := slices.Collect(maps.Keys(imports))
	for _, layer := range layers {
		for _, listed := range slices.Concat(layer.parts...) {
			if !slices.ContainsFunc(directories, func(directory string) bool { return within(directory, listed) }) {
				t.Errorf("the layer %q lists %s, which has no package", layer.name, listed)
			}
		}
	}
}

// These imports must stay forbidden however the table changes.
func TestTheLayersForbid(t *testing.T) {
	for _, edge := range [][2]string{
		{"planner", module + "/internal/dynamo/store"},
		{"codec", "github.com/aws/aws-sdk-go-v2/service/dynamodb"},
		{"internal/sql/planner", module + "/internal/sql/exec"},
		{"internal/sql/ddl", module + "/internal/dynamo/admin"},
		{"internal/sql/value", "os"},
		{"internal/dynamo/attr", "net/http"},
		{"internal/catalog", module + "/internal/storage/any"},
		{"internal/storage/any", module + "/internal/catalog"},
		{"internal/storage", module + "/internal/schemachange"},
		{"internal/dynamo/store", module + "/internal/sql/exec"},
		{"internal/dynamo/local", module + "/internal/dynamo/store"},
		{"internal/server", module + "/internal/cli/client"},
		{"internal/server", module},
		{"cmd/monosql", module + "/internal/test/testdb"},
		{"internal/unlisted", "fmt"},
	} {
		if objection(edge[0], edge[1]) == "" {
			t.Errorf("%s may import %s", edge[0], edge[1])
		}
	}
}
