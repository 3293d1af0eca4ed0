# One run as an indexed Job, with one process in each pod. Build the image from launch/Dockerfile, set the lines marked
# CHANGE, and: kubectl apply -f launch/kubernetes.yaml
#
# The pods need an account that may write to the bucket: on GKE, the nodes' own may only read. With Workload Identity:
#
#   kubectl create serviceaccount g2gan
#   gcloud storage buckets add-iam-policy-binding gs://my-bucket --role=roles/storage.objectUser \
#     --member=principal://iam.googleapis.com/projects/NUMBER/locations/global/workloadIdentityPools/PROJECT.svc.id.goog/subject/ns/default/sa/g2gan
#
# Grant roles/storage.legacyBucketReader in the same way, since Orbax asks what kind of bucket it is.
#
# When a pod is evicted, all save and exit, and the Job starts them again.
apiVersion: v1
kind: Service
metadata:
  name: g2gan
spec:
  clusterIP: None # This gives pod 0 the name g2gan-0.g2gan.
  publishNotReadyAddresses: true
  selector:
    job-name: g2gan
---
apiVersion: batch/v1
kind: Job
metadata:
  name: g2gan
spec:
  completionMode: Indexed
  completions: 2 # CHANGE, together with parallelism and --num_processes.
  parallelism: 2
  backoffLimitPerIndex: 6 # One pod's crash ends them all, and should count once.
  maxFailedIndexes: 0
  podFailurePolicy:
    rules:
      - action: Ignore # A stop that was asked for is no failure.
        onExitCodes: { operator: In, values: [143] }
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
  template:
    spec:
      subdomain: g2gan
      serviceAccountName: g2gan # CHANGE, or create it as above.
      restartPolicy: Never
      terminationGracePeriodSeconds: 120 # For the last checkpoint.
      containers:
        - name: train
          image: registry.example.com/g2gan:latest # CHANGE
          args:
            - train
            - --data=gs://my-bucket/photos # CHANGE. A mounted volume does as well.
            - --workdir=gs://my-bucket/runs/photos # CHANGE
            - --coordinator=g2gan-0.g2gan:8476
            - --num_processes=2
            - --process_id=$(PROCESS_ID)
          env:
            - name: PROCESS_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            limits:
              nvidia.com/gpu: 1 # CHANGE. The process uses all of its pod's.
          volumeMounts:
            - { name: shared-memory, mountPath: /dev/shm }
      volumes:
        - name: shared-memory # NCCL needs more than a container's 64 MB.
          emptyDir: { medium: Memory }
