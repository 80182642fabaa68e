//go:build integration || chaos

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

var otherBinary = flag.String("binary", "", "test this build of crowdstream, such as an earlier release, in place of the checkout's")

func TestMain(m *testing.M) {
	flag.Parse()
	if binary = *otherBinary; binary != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "crowdstream-e2e")
	if err == nil {
		defer os.RemoveAll(dir)
		binary, err = build(dir)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func build(dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "crowdstream")
	args := append(append([]string{"build", "-pgo=off", "-o", path}, flags...), "../cmd/crowdstream")
	if said, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building crowdstream: %w: %s", err, said)
	}
	return path, nil
}
