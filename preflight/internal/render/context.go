package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// contextFlags gives the flag by which each program that we print takes a kubeconfig context.
var contextFlags = map[string]string{
	"kubectl": "--context=", "oc": "--context=", "virtctl": "--context=", "flux": "--context=",
	"helm": "--kube-context=",
}

var (
	// shellWord is an operator, or a word with its quoted parts, which may hold text from the cluster.
	shellWord = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	// ourCommand is one of those that read a cluster.
	ourCommand = regexp.MustCompile(`^preflight (check|plan|snapshot|verify|watch)\b`)
	// inlineCommand is a command within prose.
	inlineCommand = regexp.MustCompile("`[^`]+`")
)

// CommandIn makes a shell command act on a kubeconfig context, in each part of a pipeline or list.
func CommandIn(context, command string) string {
	if context == "" {
		return command
	}
	starts := true
	return shellWord.ReplaceAllStringFunc(command, func(word string) string {
		flag, known := contextFlags[word]
		isProgram := starts
		starts = word == "|" || word == "&&" || word == "||" || strings.HasSuffix(word, ";")
		if isProgram && known {
			return word + " " + words.Command(flag+context)
		}
		return word
	})
}

func inProse(context, text string) string {
	return inlineCommand.ReplaceAllStringFunc(text, func(quoted string) string {
		command := strings.Trim(quoted, "`")
		if context != "" && ourCommand.MatchString(command) {
			return "`" + command + " " + words.Command("--context="+context) + "`"
		}
		return "`" + CommandIn(context, command) + "`"
	})
}

// NameContext makes the commands of these findings act on a kubeconfig context, whichever is the current one.
func NameContext(context string, findings []report.Finding) {
	if context == "" {
		return
	}
	inCommand := func(command string) string { return CommandIn(context, command) }
	inText := func(text string) string { return inProse(context, text) }
	for i := range findings {
		remedy := &findings[i].Remedy
		remedy.Text = inText(remedy.Text)
		remedy.Steps = mapped(remedy.Steps, inText)
		remedy.Commands = mapped(remedy.Commands, inCommand)
		remedy.Fixes = mapped(remedy.Fixes, func(fix report.Fix) report.Fix {
			fix.Text = inText(fix.Text)
			fix.Command = inCommand(fix.Command)
			return fix
		})
	}
}

// mapped returns a changed copy, since findings may share a slice.
func mapped[T any](items []T, change func(T) T) []T {
	items = slices.Clone(items)
	for i := range items {
		items[i] = change(items[i])
	}
	return items
}
