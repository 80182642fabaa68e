package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"gonum.org/v1/gonum/stat"
)

const megabyte = 1e6

// figures holds every run's value of each figure, in the order first measured.
type figures struct {
	order  []figure
	values map[figure][]float64
}

func (f *figures) add(name figure, value float64) {
	log.Printf("  %s: %s", name, number(value))
	f.set(name, append(f.values[name], value))
}

func (f *figures) set(name figure, values []float64) {
	if f.values == nil {
		f.values = map[figure][]float64{}
	}
	if f.values[name] == nil {
		f.order = append(f.order, name)
	}
	f.values[name] = values
}

func (f *figures) addCost(of subject, took cost, resident float64) {
	f.add(of.its(eventRate), took.rate())
	f.add(of.its(peakMemory), resident/megabyte)
	f.add(of.its(processCPU), took.microsEach(took.cpu.process))
	f.add(of.its(kafkaCPU), took.microsEach(took.cpu.kafka))
}

// adoptFastest gives a subject the figures of whichever trial has the best median rate so far.
func (f *figures) adoptFastest(of subject, trials []subject) {
	fastest := slices.MaxFunc(trials, func(a, b subject) int {
		first, _ := f.median(a.its(eventRate))
		second, _ := f.median(b.its(eventRate))
		return cmp.Compare(first, second)
	})
	for _, q := range []quantity{commitInterval, eventRate, peakMemory} {
		f.set(of.its(q), f.values[fastest.its(q)])
	}
}

func (f *figures) median(name figure) (value float64, measured bool) {
	values := slices.Sorted(slices.Values(f.values[name]))
	if len(values) == 0 {
		return 0, false
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2, true
}

// print writes the figures, and the targets that they decide, as Markdown tables.
func (f *figures) print(w io.Writer) {
	fmt.Fprint(w, "\n| Figure | Median | Least | Most | Runs |\n|---|--:|--:|--:|--:|\n")
	for _, name := range f.order {
		values := f.values[name]
		median, _ := f.median(name)
		fmt.Fprintf(w, "| %s | %s | %s | %s | %d |\n", name, number(median), number(slices.Min(values)), number(slices.Max(values)), len(values))
	}
	fmt.Fprint(w, "\n| Target | Measured | Wanted | |\n|---|--:|--:|---|\n")
	for _, t := range targets {
		if value, measured := t.value(f); measured {
			fmt.Fprintf(w, "| %s | %s | %s %.3g | %s |\n", t.name, number(value), t.bound, t.limit, t.verdict(value))
		}
	}
}

func quantile(values []float64, p float64) float64 {
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

func number(value float64) string {
	format := "%.0f"
	if value < 100 {
		format = "%.2f"
	}
	return message.NewPrinter(language.English).Sprintf(format, value)
}
