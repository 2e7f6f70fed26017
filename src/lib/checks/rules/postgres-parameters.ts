import { recordAt } from '../../base/json.ts';
import { count } from '../../base/words.ts';
import { valuesOf } from '../../cozystack/platform.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { fail, judged } from '../check.ts';
import { patch } from '../kubectl.ts';
import { releaseRule } from './rule.ts';

const DENIED =
  /^((archive|restore|ssl_passphrase)_command|dynamic_library_path|(local|session|shared)_preload_libraries)$/i;

function judge(app: KubeObject) {
  const names = Object.keys(recordAt(valuesOf(app), 'postgresql', 'parameters') ?? {});
  const denied = names.filter((name) => DENIED.test(name));
  if (!denied.length) return undefined;
  const parameters = Object.fromEntries(denied.map((name) => [name, null]));
  return fail('denied', app, `sets ${denied.join(', ')}, so from v1.4 its chart does not render`, {
    kubectl: patch(app, { spec: { values: { postgresql: { parameters } } } }),
  });
}

export const postgresParameters = releaseRule({
  id: 'postgres-parameters',
  releases: ['v1.4.0'],
  async run(context) {
    const apps = await context.apps('Postgres');
    return judged(apps.map(judge), `${count(apps.length, 'Postgres app')}, none with a denied parameter`, {
      denied: "Agree with each database's owner to remove these from `postgresql.parameters`; it may restart.",
    });
  },
});
