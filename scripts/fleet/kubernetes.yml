# Gives every node's and pod's power to Prometheus; see pwrstat-prometheus(7).
# Build the image from the Containerfile beside this file, and put its name in both "image" lines.
apiVersion: v1
kind: Namespace
metadata:
  name: pwrstat
  labels:
    # The lesser levels forbid the capability, hostPID and hostPath alike.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pwrstat
  namespace: pwrstat
  labels: {app.kubernetes.io/name: pwrstat}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pwrstat}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pwrstat}
      # Scrape it with honor_labels, or its pods' labels give way to those of this pod.
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9100"}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      automountServiceAccountToken: false
      enableServiceLinks: false
      # To tell on which package a pod's threads may run, and whose a GPU's processes are.
      hostPID: true
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pwrstat
          image: localhost/pwrstat:latest
          imagePullPolicy: IfNotPresent
          args: [--interval, "15", --who, container, --out, /run/pwrstat/pwrstat.prom]
          # NVIDIA's runtime then adds NVML and the cards, and takes none from the workloads.
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
          securityContext:
            # Kubernetes gives capabilities only to root. Debian's and Ubuntu's kernels accept no
            # lesser one for perf events; where perf_event_paranoid is 2 or less, use PERFMON.
            runAsUser: 0
            capabilities: {drop: [ALL], add: [SYS_ADMIN]}
            readOnlyRootFilesystem: true
          livenessProbe:
            exec:
              command: [sh, -c, "find /run/pwrstat/pwrstat.prom -size +0 -mmin -2 | grep -q ."]
            initialDelaySeconds: 60
            periodSeconds: 60
            timeoutSeconds: 10
          resources:
            requests: {cpu: 5m, memory: 32Mi}
          volumeMounts:
            - {name: metrics, mountPath: /run/pwrstat}
            - {name: idle-power, mountPath: /var/lib/pwrstat}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            # Only the names in these two are read.
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            - {name: pod-names, mountPath: /var/log/pods, readOnly: true}
        - name: exporter
          image: localhost/pwrstat:latest
          imagePullPolicy: IfNotPresent
          command: [prometheus-node-exporter]
          args:
            - --collector.disable-defaults
            - --collector.textfile
            - --collector.textfile.directory=/run/pwrstat
            - --web.disable-exporter-metrics
          ports: [{name: metrics, containerPort: 9100}]
          securityContext:
            runAsUser: 65534
            runAsGroup: 65534
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 5m, memory: 32Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: metrics, mountPath: /run/pwrstat, readOnly: true}
      volumes:
        - {name: metrics, emptyDir: {medium: Memory, sizeLimit: 16Mi}}
        - {name: idle-power, hostPath: {path: /var/lib/pwrstat-pod, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: container-names, hostPath: {path: /var/log/containers, type: DirectoryOrCreate}}
        - {name: pod-names, hostPath: {path: /var/log/pods, type: DirectoryOrCreate}}
