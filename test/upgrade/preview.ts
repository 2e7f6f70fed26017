// Runs the rules on a preview, the product's own Overlay, where no server's behaviour is in question.
import { create, update } from '../../src/lib/operation/change.ts';
import { Overlay } from '../../src/lib/operation/overlay.ts';
import { changesOf } from '../../src/lib/operation/plan.ts';
import { find, list } from '../../src/lib/kube/reader.ts';
import { changesOfPass } from '../../src/lib/features/upgrade/pass.ts';
import { parsePlanFile } from '../../src/lib/features/upgrade/plan/source.ts';
import { survey } from '../../src/lib/features/upgrade/survey.ts';
import { object } from '../support/objects.ts';

const files = new WeakMap();

function fileOf(plan) {
  if (!files.has(plan)) files.set(plan, parsePlanFile('plan.json', JSON.stringify(plan, null, 2)));
  return files.get(plan);
}

/** Serves the kinds in `serve`, and those that `objects` have. */
export function preview(objects, ...serve) {
  const served = new Set([...serve, ...objects.map(({ kind }) => kind)]);
  const reader = new Overlay({
    serves: async ({ kind }) => served.has(kind),
    lookup: async () => ({ state: 'absent' }),
    collect: async () => [],
  });
  reader.add(objects.flatMap((item) => create(item, 'given')));
  const look = async (plan, request) => survey(reader, { file: plan && (await fileOf(plan)), ...request });
  const get = (id) => {
    const named = object(...id.split(' '));
    return find(reader, named, named.metadata);
  };
  return {
    reader,
    look,
    get,
    list: (kind) => list(reader, object(kind, 'any')),
    patch: async (id, patch) => reader.add(update(await get(id), patch, 'someone else')),
    /** Gives the changes of one pass, which the preview then shows. */
    async pass(plan, request) {
      const before = await look(plan, request);
      if (!changesOfPass(before).length) return [];
      const made = [];
      const make = (changes) => {
        reader.add(changes);
        made.push(...changes);
      };
      for (const { tasks, settle } of before.engine.steps(before))
        make(changesOf({ tasks: (await settle?.(reader)) ?? tasks }));
      const after = await look(plan, request);
      make(after.engine.statusChanges?.(after) ?? []);
      return made;
    },
  };
}

export const named = (findings) => findings.map(({ reason, object: id }) => `${reason} ${id}`);
export const states = ({ groups }) =>
  Object.fromEntries(groups.flatMap(({ members }) => members.map(({ node, state }) => [node.name, state])));
