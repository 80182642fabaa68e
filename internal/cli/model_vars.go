package cli

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/crowdstream/crowdstream/processors/baselines"
	"github.com/crowdstream/crowdstream/processors/vti"
)

// modelVars let flags quote what the models define.
func modelVars() kong.Vars {
	methods := baselines.Names()
	rule := vti.DefaultStoppingRule
	return kong.Vars{
		"methods": strings.Join(methods, ","), "methods_listed": strings.Join(methods, ", "),
		"target_confidence": fmt.Sprint(rule.TargetConfidence), "min_labels": fmt.Sprint(rule.MinLabels), "max_labels": fmt.Sprint(rule.MaxLabels),
	}
}
