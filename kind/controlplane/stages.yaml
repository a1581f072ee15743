# What kwok does in place of a kubelet. No container ever ends by itself, so Jobs don't finish.

# A node that was created without conditions becomes Ready. Any other keeps those that it has.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-register}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
    - {key: '.status.conditions // [] | length | tostring', operator: In, values: ['0']}
  next:
    statusTemplate: |
      conditions:
      - {type: Ready, status: "True", reason: KubeletReady, lastTransitionTime: {{ Now | Quote }} }
      {{ if not .status.allocatable }}
      allocatable: {cpu: "32", memory: 128Gi, pods: "110"}
      capacity: {cpu: "32", memory: 128Gi, pods: "110"}
      {{ end }}
      {{/* Karpenter's kwok provider gives a node the capacity that its first pods asked for. */}}
      {{ with index .metadata.labels "karpenter.kwok.sh/instance-cpu" }}
      capacity: {cpu: {{ . | Quote }}, memory: {{ index $.metadata.labels "karpenter.kwok.sh/instance-memory" }}, pods: "110"}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
    - {key: .status.phase, operator: In, values: [Pending]}
    - {key: '.metadata.annotations["shakedown.test/status-given"]', operator: DoesNotExist}
    - {key: '.metadata.annotations["shakedown.test/behaviour"] == "attaches" | tostring', operator: In, values: ['false']}
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      {{ $behaviour := "" }}
      {{ with .metadata.annotations }}{{ $behaviour = or (index . "shakedown.test/behaviour") "" }}{{ end }}
      {{ $ready := eq $behaviour "" }}
      phase: Running
      startTime: {{ $now }}
      podIP: {{ PodIPWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace | Quote }}
      conditions:
      - {type: Initialized, status: "True", lastTransitionTime: {{ $now }} }
      - {type: ContainersReady, status: "{{ if $ready }}True{{ else }}False{{ end }}", lastTransitionTime: {{ $now }} }
      - {type: Ready, status: "{{ if $ready }}True{{ else }}False{{ end }}", lastTransitionTime: {{ $now }} }
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: {{ $ready }}
        {{ if eq $behaviour "crash-loop" }}
        restartCount: 12
        state: {waiting: {reason: CrashLoopBackOff} }
        {{ else }}
        restartCount: 0
        state: {running: {startedAt: {{ $now }} } }
        {{ end }}
      {{ end }}
---
# A kubelet stops a deleted pod's containers and reports its last phase. That shows only where the pod is kept: by a
# finalizer, or by its Job. A Job's pod fails, as does one that was not Ready; any other exits with 0. The end is dated
# long ago, so that a Job's back-off, which doubles from ten seconds with each eviction, has already passed.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-stop}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: .metadata.deletionTimestamp, operator: Exists}
    - {key: .status.phase, operator: In, values: [Pending, Running]}
    - {key: '.metadata.finalizers != null or any(.metadata.ownerReferences[]?; .kind == "Job") | tostring', operator: In, values: ['true']}
  next:
    statusTemplate: |
      {{ $clean := false }}
      {{ range .status.conditions }}{{ if and (eq .type "Ready") (eq .status "True") }}{{ $clean = true }}{{ end }}{{ end }}
      {{ range .metadata.ownerReferences }}{{ if eq .kind "Job" }}{{ $clean = false }}{{ end }}{{ end }}
      phase: {{ if $clean }}Succeeded{{ else }}Failed{{ end }}
      conditions:
      - {type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }} }
      containerStatuses:
      {{ range .spec.containers }}
      - name: {{ .name | Quote }}
        image: {{ .image | Quote }}
        ready: false
        restartCount: 0
        state:
          terminated:
            exitCode: {{ if $clean }}0{{ else }}143{{ end }}
            reason: {{ if $clean }}Completed{{ else }}Error{{ end }}
            finishedAt: "2020-01-01T00:00:00Z"
      {{ end }}
---
# Finalizers stay. A grace period of 0 means that this was done: kwok deletes by name, so a second time could hit
# a StatefulSet's new pod.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-delete}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
    - {key: '(.metadata.deletionGracePeriodSeconds // 0) > 0 | tostring', operator: In, values: ['true']}
    - key: >-
        (.status.phase == "Pending" or .status.phase == "Running") and
        (.metadata.finalizers != null or any(.metadata.ownerReferences[]?; .kind == "Job")) | tostring
      operator: In
      values: ['false']
  next:
    delete: true
