package main

import (
	"context"
	"os"
	"os/exec"
	"time"

	"github.com/crowdstream/crowdstream/internal/harness"
)

func (b *bench) infer(ctx context.Context) error {
	file, err := b.command(ctx, "infer", b.labelsFile, b.FileRows, inferRate, inferMemory)
	if err != nil || !b.Peers {
		return err
	}
	return b.pythonFile(ctx, crowdKitRate, "dawid_skene.py", file)
}

func (b *bench) score(ctx context.Context) error {
	file, err := b.command(ctx, "score", b.viewsFile, b.FileRows, scoreRate, scoreMemory)
	if err != nil || !b.Peers {
		return err
	}
	return b.pythonFile(ctx, riverRate, "biased_mf.py", file)
}

// command times the whole process of a file command on n rows, and returns the input's path.
func (b *bench) command(ctx context.Context, name string, input input, n int, rate, memory figure) (string, error) {
	file, err := input(n)
	if err != nil {
		return "", err
	}
	out, err := os.Create(b.path(name + ".out"))
	if err != nil {
		return "", err
	}
	defer out.Close()
	cmd := exec.CommandContext(ctx, b.Binary, name, file)
	cmd.Stdout = out
	began := time.Now()
	p, err := harness.Complete(cmd)
	if err != nil {
		return "", err
	}
	b.figures.add(rate, float64(n)/time.Since(began).Seconds())
	b.figures.add(memory, p.PeakResident()/megabyte)
	return file, nil
}
