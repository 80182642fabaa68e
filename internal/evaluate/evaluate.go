package evaluate

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/crowdstream/crowdstream/processors/baselines"
	"github.com/crowdstream/crowdstream/schemas"
)

var (
	// targets are the confidences replayed, each with no limit on a task's labels.
	targets = []float64{0.6, 0.7, 0.8, 0.9, 0.95}
	// labelsPerTask and tasksPerWorker are the sizes tried, as far as the data goes.
	labelsPerTask  = []int{1, 2, 3, 5, 7, 10, 15, 25}
	tasksPerWorker = []int{3, 10, 25, 50, 100}
)

// Options say how much to measure.
type Options struct {
	// Curves adds error against iterations, labels per task and tasks per worker, which takes
	// about ten times as long.
	Curves bool
	// Progress, if set, is told of each fit that ends. Its calls never overlap.
	Progress func(done, total int64)
}

// Result is the whole comparison.
type Result struct {
	data *Data
	// Outcomes has VTI first.
	Outcomes []Outcome
	// Budgets has one replay for each target, and then one under the projects' own rule.
	Budgets []Budget
	// ByLabels and ByWorkload are the comparison again with fewer labels a task, and with
	// fewer tasks a worker.
	ByLabels, ByWorkload []Point
}

// Point is the comparison on a variant of the data.
type Point struct {
	// Size is the most labels a task, or tasks a worker, and Used the share of the answers kept.
	Size     int
	Used     float64
	Outcomes []Outcome
}

// Evaluate runs every method, and replays the stopping rule. The same data gives the same result.
func (d *Data) Evaluate(ctx context.Context, options Options) (*Result, error) {
	r := &Result{data: d, Budgets: make([]Budget, len(targets)+1)}
	work := &workload{report: options.Progress, total: int64(len(r.Budgets) + len(baselines.Names()))}
	if options.Curves {
		tasks, workers := d.sizes()
		r.ByLabels, r.ByWorkload = pointsUpTo(labelsPerTask, tasks[len(tasks)*9/10]), pointsUpTo(tasksPerWorker, workers[len(workers)-1])
		work.total += int64((len(r.ByLabels) + len(r.ByWorkload)) * len(baselines.Names()))
	}
	rules := make([]*schemas.StoppingRule, len(r.Budgets))
	for i, target := range targets {
		rules[i] = confidenceRule(target)
	}
	err := work.each(ctx, len(rules), func(ctx context.Context, i int) (err error) {
		r.Budgets[i], err = d.replay(ctx, rules[i], 1)
		return err
	})
	if err == nil {
		r.Outcomes, err = d.compare(ctx, work, options.Curves)
	}
	if err == nil {
		err = d.vary(ctx, work, r.ByLabels, d.withLabelsPerTask)
	}
	if err == nil {
		err = d.vary(ctx, work, r.ByWorkload, d.withTasksPerWorker)
	}
	return r, err
}

func confidenceRule(target float64) *schemas.StoppingRule {
	return &schemas.StoppingRule{TargetConfidence: target, MinLabels: 1, MaxLabels: math.MaxInt32}
}

func pointsUpTo(sizes []int, most int) (points []Point) {
	for _, size := range sizes {
		if size <= most {
			points = append(points, Point{Size: size})
		}
	}
	return points
}

func (d *Data) vary(ctx context.Context, work *workload, points []Point, variantOf func(size int) *Data) (err error) {
	for i := 0; i < len(points) && err == nil; i++ {
		variant := variantOf(points[i].Size)
		points[i].Used = float64(len(variant.answers)) / float64(len(d.answers))
		points[i].Outcomes, err = variant.compare(ctx, work, false)
	}
	return err
}

func (d *Data) compare(ctx context.Context, work *workload, traced bool) ([]Outcome, error) {
	names := baselines.Names()
	outcomes := make([]Outcome, len(names))
	return outcomes, work.each(ctx, len(names), func(ctx context.Context, i int) (err error) {
		outcomes[i], err = d.fit(ctx, names[i], traced)
		return err
	})
}

func outcomeOf(outcomes []Outcome, method string) *Outcome {
	return &outcomes[slices.IndexFunc(outcomes, func(outcome Outcome) bool { return outcome.Method == method })]
}

// workload runs fits side by side, and counts them.
type workload struct {
	mu          sync.Mutex
	done, total int64
	report      func(done, total int64)
}

func (w *workload) each(ctx context.Context, count int, run func(context.Context, int) error) error {
	// Each fit holds its own copy of the answers, so memory bounds them too.
	const mostAtOnce = 4
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostAtOnce))
	for i := range count {
		group.Go(func() error {
			defer w.advance()
			return run(ctx, i)
		})
	}
	return group.Wait()
}

func (w *workload) advance() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done++; w.report != nil {
		w.report(w.done, w.total)
	}
}
