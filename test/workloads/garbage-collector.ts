const PROGRAM = 'kube-controller-manager';

/** Runs Kubernetes' own garbage collector on the sandbox, and gives the function that stops it. */
export function startGarbageCollector({ plane }) {
  plane.startProgram(PROGRAM, {
    kubeconfig: plane.kubeconfig,
    // The second takes its finalizer off a deleted volume claim, which would otherwise stay.
    controllers: 'garbage-collector-controller,persistentvolumeclaim-protection-controller',
    'bind-address': '127.0.0.1',
    'secure-port': 0,
    'leader-elect': false,
    'kube-api-qps': 200,
    'kube-api-burst': 200,
  });
  return () => plane.stopProgram(PROGRAM);
}
