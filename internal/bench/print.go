//go:build unix

package main

import (
	"bufio"
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"
)

//go:embed objects.tmpl
var objectsText string

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"node": nodeName, "words": strings.Fields,
}).Parse(objectsText))

// printer writes a list's items. Each is rendered once with @MARKS, which are then filled in for each copy.
type printer struct {
	out   *bufio.Writer
	count int
	err   error
	// asYAML is false for JSON.
	asYAML bool
}

const itemIndent = "        "

func (p *printer) beginList() {
	if p.asYAML {
		p.write("apiVersion: v1\nitems:")
	} else {
		p.write("{\n    \"apiVersion\": \"v1\",\n    \"items\": [")
	}
}

func (p *printer) endList() {
	if p.asYAML {
		p.write("\nkind: List\nmetadata:\n  resourceVersion: \"\"\n")
	} else {
		p.write("\n    ],\n    \"kind\": \"List\",\n    \"metadata\": {\n        \"resourceVersion\": \"\"\n    }\n}\n")
	}
}

func (p *printer) write(text string) { _, _ = p.out.WriteString(text) } // Flush returns the error.

func (p *printer) render(name string, data any) string {
	var text, indented bytes.Buffer
	templateErr := templates.ExecuteTemplate(&text, name, data)
	compact, yamlErr := yaml.YAMLToJSON(text.Bytes())
	p.err = cmp.Or(p.err, templateErr, yamlErr)
	if p.asYAML {
		block, err := yaml.JSONToYAML(compact)
		p.err = cmp.Or(p.err, err)
		return strings.ReplaceAll(strings.TrimSpace(string(block)), "\n", "\n  ")
	}
	p.err = cmp.Or(p.err, json.Indent(&indented, compact, itemIndent, "    "))
	return indented.String()
}

// item returns the object's UID.
func (p *printer) item(text string, marks ...string) string {
	p.count++
	switch {
	case p.asYAML:
		p.write("\n- ")
	case p.count > 1:
		p.write(",\n" + itemIndent)
	default:
		p.write("\n" + itemIndent)
	}
	uid := fmt.Sprintf("00000000-0000-4000-8000-%012x", p.count)
	marks = append(marks, "@UID", uid, "@SERIAL", strconv.Itoa(p.count), "@HASH", fmt.Sprintf("%064x", p.count),
		"@IP", fmt.Sprintf("10.%d.%d.%d", p.count>>16, p.count>>8&255, p.count&255))
	for i := 0; i < len(marks); i += 2 {
		text = strings.ReplaceAll(text, marks[i], marks[i+1])
	}
	p.write(text)
	return uid
}

func (p *printer) workload(w workload) {
	owner := p.item(p.render("controller", w), "@NAME", w.Name)
	ownerName := w.Name
	if w.Budget != "" {
		p.item(p.render("budget", w), "@NAME", w.Name)
	}
	if w.Kind == "Deployment" {
		w.Kind, ownerName = "ReplicaSet", w.Name+"-6d4f8b7c9"
		owner = p.item(p.render("controller", w), "@NAME", ownerName, "@OWNERUID", owner)
	}
	pod := strings.NewReplacer("@OWNERUID", owner, "@OWNER", ownerName).Replace(p.render("pod", w))
	for replica, node := range w.Nodes {
		p.item(pod, "@NAME", ownerName+"-"+strconv.Itoa(replica), "@NODE", nodeName(node))
	}
}

// Allowed is how many evictions the workload's budget allows.
func (w workload) Allowed() int {
	if strings.HasSuffix(w.Budget, "%") {
		return (len(w.Nodes) + 3) / 4
	}
	return 1
}

// Needed is how many pods the budget keeps.
func (w workload) Needed() int { return len(w.Nodes) - w.Allowed() }
