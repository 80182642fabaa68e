package vti_test

import (
	"context"
	"fmt"
	"log"

	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/schemas"
)

func ExampleInfer() {
	job, err := vti.Infer(context.Background(), []schemas.Label{
		{Task: "photo-1", Worker: "ann", Class: "duck"},
		{Task: "photo-1", Worker: "bob", Class: "Duck"},
		{Task: "photo-1", Worker: "cy", Class: "goose"},
		{Task: "photo-2", Worker: "ann", Class: "goose"},
		{Task: "photo-2", Worker: "bob", Class: "goose"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for task := range job.Tasks() {
		fmt.Println(task.Task, task.Label, task.Labels)
	}
	// Output:
	// photo-1 duck 3
	// photo-2 goose 2
}

// A job takes its labels a few at a time, and goes on past those that it rejects.
func ExampleJob() {
	job := vti.NewJob(vti.Config{})
	for row, line := range []string{
		`{"kind":"settings","settings":{"classes":["duck","goose"]}}`,
		`{"task":"photo-1","worker":"ann","label":"duck"}`,
		`{"task":"photo-1","worker":"bob","label":"swan"}`,
	} {
		var label schemas.Label
		if err := label.DecodeJSON([]byte(line)); err != nil {
			log.Fatal(err)
		}
		label.InRow(schemas.Stamp{Order: uint64(row)})
		for _, rejection := range job.Add([]schemas.Label{label}) {
			fmt.Println(rejection.Reason)
		}
	}
	if err := job.Close(); err != nil {
		log.Fatal(err)
	}
	if err := vti.Converge(context.Background(), job); err != nil {
		log.Fatal(err)
	}
	for worker := range job.Workers() {
		fmt.Println(worker.Worker, worker.Labels, worker.Verdict)
	}
	// Output:
	// label "swan": the class is not one that the project declares (duck, goose)
	// ann 1 too_early
}

// Each step returns the results that it has changed.
func ExampleStream() {
	stream := vti.NewStream(vti.Config{})
	for _, label := range []schemas.Label{
		{Task: "photo-1", Worker: "ann", Class: "duck"},
		{Task: "photo-1", Worker: "ann", Class: "goose"},
		{Kind: schemas.KindDelete, Task: "photo-1"},
	} {
		effects, err := stream.Step(label)
		if err != nil {
			log.Fatal(err)
		}
		for _, task := range effects.Tasks {
			fmt.Printf("%s: label %q, deleted %t\n", task.Task, task.Label, task.Deleted)
		}
	}
	// Output:
	// photo-1: label "duck", deleted false
	// photo-1: label "goose", deleted false
	// photo-1: label "", deleted true
}
