package query_test

import (
	"context"
	"fmt"
	"log"

	"github.com/crowdstream/crowdstream/processors/vti"
	"github.com/crowdstream/crowdstream/processors/vti/query"
	"github.com/crowdstream/crowdstream/schemas"
)

func ExampleReader() {
	job, err := vti.Infer(context.Background(), []schemas.Label{
		{Project: "birds", Task: "photo-1", Worker: "ann", Class: "duck"},
		{Project: "birds", Task: "photo-1", Worker: "bob", Class: "duck"},
		{Project: "birds", Task: "photo-2", Worker: "ann", Class: "goose"},
	})
	if err != nil {
		log.Fatal(err)
	}
	reader := job.Reader()

	task, err := reader.Task("birds", "photo-1")
	if err != nil {
		log.Fatal(err)
	}
	for _, vote := range task.Votes {
		fmt.Println(vote.Worker, "said", vote.Label)
	}

	next, err := reader.NextTasks("birds", "bob", 10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("bob should label", next[0].Task)

	page, err := reader.Workers("birds", query.WorkerFilter{Verdict: schemas.VerdictTooEarly})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(page.Workers), "workers cannot be judged yet")
	// Output:
	// ann said duck
	// bob said duck
	// bob should label photo-2
	// 2 workers cannot be judged yet
}
