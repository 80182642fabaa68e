package main

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/crowdstream/crowdstream/internal/simulator"
)

// job returns the same n labels on every call.
type job func(n int) []label

// collect returns next's first n labels.
func collect(n int, next func(i int) label) []label {
	labels := make([]label, n)
	for i := range labels {
		labels[i] = next(i)
	}
	return labels
}

// crowdOf returns the source of n simulated labels.
func crowdOf(config simulator.CrowdConfig, n int) func(int) label {
	config.Seed = cmp.Or(config.Seed, 1)
	config.Tasks = n/labelsPerTask + 1
	config.LabelsPerTask = labelsPerTask
	crowd := simulator.NewCrowd(config)
	return func(int) label {
		next, _ := crowd.Next()
		return label{Project: config.Project, Task: next.Task, Worker: next.Worker, Label: next.Class}
	}
}

// simulatedLabels is the usual job.
func (b *bench) simulatedLabels(n int) []label {
	return collect(n, crowdOf(simulator.CrowdConfig{Workers: workers, OpenTasks: b.OpenTasks}, n))
}

func (b *bench) twentyClasses(n int) []label {
	return collect(n, crowdOf(simulator.CrowdConfig{Workers: workers, OpenTasks: b.OpenTasks, Classes: 20}, n))
}

// thousandProjects take turns. Each has 20 workers and 10 open tasks.
func thousandProjects(n int) []label {
	projects := make([]func(int) label, 1000)
	for i := range projects {
		config := simulator.CrowdConfig{Seed: uint64(i + 1), Project: "p" + strconv.Itoa(i), Workers: 20, OpenTasks: 10}
		projects[i] = crowdOf(config, n/len(projects)+1)
	}
	return collect(n, func(i int) label {
		l := projects[i%len(projects)](i)
		l.Task = l.Project + l.Task // checkResults tells tasks by their names alone
		return l
	})
}

// oneLabelWorkers is the usual job with a new worker for every label.
func (b *bench) oneLabelWorkers(n int) []label {
	labels := b.simulatedLabels(n)
	for i := range labels {
		labels[i].Worker = "w" + strconv.Itoa(i)
	}
	return labels
}

func oneLabelProjects(n int) []label {
	return collect(n, func(i int) label {
		return label{Project: "p" + strconv.Itoa(i), Task: "t" + strconv.Itoa(i), Worker: "w", Label: "cat"}
	})
}

// answersToOneTask come from workers numbered from first. Three in five agree.
func answersToOneTask(first int) job {
	return func(n int) []label {
		random := rand.New(rand.NewPCG(1, uint64(first)))
		classes := []string{"cat", "cat", "cat", "dog", "bird"}
		return collect(n, func(i int) label {
			return label{Task: "huge", Worker: "w" + strconv.Itoa(first+i), Label: classes[random.IntN(len(classes))]}
		})
	}
}

func primerLabels(n int) []label {
	return collect(n, func(i int) label { return label{Task: "primer" + strconv.Itoa(i), Worker: "primer", Label: "cat"} })
}

// repeatedSets reads files of task, worker and label. It gives one after another in its own
// order, again and again, each time as a new project with new tasks.
func repeatedSets(files []string) (job, error) {
	var all []label
	for _, file := range files {
		set, err := readSet(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		all = append(all, set...)
	}
	return func(n int) []label {
		return collect(n, func(i int) label {
			l := all[i%len(all)]
			l.Project += "-" + strconv.Itoa(i/len(all))
			l.Task = l.Project + "-" + l.Task
			return l
		})
	}, nil
}

// readSet keeps a worker's first answer to a task, so that the results must count every label.
func readSet(file string) (labels []label, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return nil, err
	}
	if header := []string{"task", "worker", "label"}; len(rows) < 2 || !slices.Equal(rows[0], header) {
		return nil, fmt.Errorf("expected the header %v and at least one row", header)
	}
	project, seen := filepath.Base(filepath.Dir(file)), map[[2]string]bool{}
	for _, row := range rows[1:] {
		if pair := [2]string(row); !seen[pair] {
			seen[pair] = true
			labels = append(labels, label{Project: project, Task: row[0], Worker: row[1], Label: row[2]})
		}
	}
	return labels, nil
}
