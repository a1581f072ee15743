package monitoring

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/prometheus/common/model"
)

// Query returns the result of an instant query to the pipeline's Prometheus. A scalar comes as one sample.
func (p Pipeline) Query(ctx context.Context, query string) (model.Vector, error) {
	var answer struct {
		Data struct {
			Type   model.ValueType `json:"resultType"`
			Result json.RawMessage `json:"result"`
		} `json:"data"`
	}
	if err := p.get(ctx, p.Prometheus, "/api/v1/query?"+url.Values{"query": {query}}.Encode(), &answer); err != nil {
		return nil, fmt.Errorf("ask Prometheus: %w", err)
	}
	switch answer.Data.Type {
	case model.ValVector:
		var vector model.Vector
		err := json.Unmarshal(answer.Data.Result, &vector)
		return vector, err
	case model.ValScalar:
		var scalar model.Scalar
		err := json.Unmarshal(answer.Data.Result, &scalar)
		return model.Vector{{Value: scalar.Value}}, err
	}
	return nil, fmt.Errorf("the query gives a %s: want an instant vector or a scalar", answer.Data.Type)
}

// A Rule is an alerting rule, with the labels that it adds to those of its series.
type Rule struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
}

// AlertingRules returns those that the pipeline's Prometheus has loaded.
func (p Pipeline) AlertingRules(ctx context.Context) ([]Rule, error) {
	var answer struct {
		Data struct {
			Groups []struct {
				Rules []Rule `json:"rules"`
			} `json:"groups"`
		} `json:"data"`
	}
	if err := p.get(ctx, p.Prometheus, "/api/v1/rules?type=alert", &answer); err != nil {
		return nil, fmt.Errorf("ask Prometheus: %w", err)
	}
	var rules []Rule
	for _, group := range answer.Data.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules, nil
}

func (p Pipeline) get(ctx context.Context, base, path string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(base, "/")+path, nil)
	if err != nil {
		return errors.Unwrap(err) // The wrapper quotes the address, which may hold credentials.
	}
	response, err := cmp.Or(p.Client, http.DefaultClient).Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusOK {
		return json.NewDecoder(response.Body).Decode(into)
	}
	var refusal struct {
		Error string `json:"error"`
	}
	if json.NewDecoder(response.Body).Decode(&refusal) == nil && response.StatusCode == http.StatusBadRequest {
		return fmt.Errorf("%s: %s", response.Status, refusal.Error) // It says what is wrong with a query.
	}
	return errors.New(response.Status)
}
