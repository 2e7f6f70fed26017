// Releases made by helm itself.
import { eventually } from '../support/eventually.ts';
import { PASSWORD } from './objects.ts';

// The API server refuses the port of a broken chart, and no controller ever finishes the hook of a hanging one.
const TEMPLATE = `
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}, annotations: {password: {{ .Values.password }} }}
spec: {clusterIP: None, ports: [{port: {{ if .Values.broken }}70000{{ else }}80{{ end }} }]}
{{- if .Values.hanging }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ .Release.Name }}-migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: registry.example/migrate}]}}}
{{- end }}
`;

/** Drives one release in a namespace that exists. */
export function realRelease(sandbox, place) {
  const [namespace, name] = place.split('/');
  const helm = (command, options) => sandbox.helm(`${command} -n ${namespace}`, options);
  const upgrade = (version, setting) => {
    const chart = `charts/${namespace}/${name}`;
    sandbox.write(`${chart}/Chart.yaml`, { apiVersion: 'v2', name, version, appVersion: `v${version}` });
    sandbox.write(`${chart}/templates/all.yaml`, TEMPLATE);
    return `upgrade --install ${name} ./${chart} --set password=${PASSWORD}${setting ? `,${setting}=true` : ''}`;
  };
  return {
    deploy: (version) => helm(upgrade(version)),
    fail: (version) => helm(upgrade(version, 'broken'), { exit: 1 }),
    rollBack: (revision) => helm(`rollback ${name} ${revision}`),
    uninstall: () => helm(`uninstall ${name} --keep-history`),
    history: async () => (await helm(`history ${name} -o json`)).json,
    async killHalfway(version) {
      const env = { KUBECONFIG: sandbox.plane.kubeconfig };
      const running = sandbox.run('helm', `${upgrade(version, 'hanging')} -n ${namespace}`, { env });
      try {
        await eventually('the hook to start', () => sandbox.store.get(`Job ${place}-migrate`));
      } finally {
        running.child.kill('SIGKILL');
        await running;
      }
    },
  };
}
