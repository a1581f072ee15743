// Package differential holds the test that compares the rehearsal with reality: each random cluster is predicted,
// then rolled on a real control plane by kubectl's drain, Karpenter or Cluster API. docs/differential.md says how to
// run it, and docs/proof.md has the results.
package differential
