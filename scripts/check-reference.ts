// The page of all checks and their reasons.
import { NODE_CHECKS } from '../src/lib/node/checks/index.ts';
import { PLATFORM_CHECKS } from '../src/lib/platform/checks/index.ts';
import { byHand } from '../src/lib/platform/rules/by-hand.ts';
import { RELEASE_RULES } from '../src/lib/platform/rules/index.ts';
import { RELEASE_NOTES } from '../src/lib/platform/rules/release-notes.ts';
import { DIFF_REASONS } from '../src/lib/platform/diff/reasons.ts';
import { code, prose, table } from './markdown.ts';

const crossing = (one) => (typeof one === 'string' ? one : `${one.release} or ${one.backport}`);
const releasesOf = ({ releases }) => (Array.isArray(releases) ? releases.map(crossing).join(', ') : 'any');

/** A row for each reason and verdict. What holds for the whole check stands in its first. */
function rowsOf({ id, reasons }, ...more) {
  const rows = Object.entries(reasons).flatMap(([reason, { fails, warns }]) =>
    Object.entries({ '**fail**': fails, warn: warns }).flatMap(([verdict, when]) =>
      when ? [[code(reason), verdict, prose(when)]] : [],
    ),
  );
  return rows.map((row, index) => [...[code(id), ...more].map((cell) => (index ? '' : cell)), ...row]);
}

export function checkReference() {
  const head = ['Reason', 'Verdict', 'When'];
  const health = PLATFORM_CHECKS.filter((check) => !RELEASE_RULES.includes(check));
  const rules = RELEASE_RULES.filter((rule) => rule !== byHand);
  return [
    '# Checks and their reasons',
    '<!-- Written by `npm run docs` from the checks. Edit those, not this file. -->',
    'Each table is in the order of the report. See also [verdicts](verdicts.md), [drains](nodes.md) and [the glossary](glossary.md).',
    "## The platform's health",
    table(
      ['Check', ...head],
      health.flatMap((check) => rowsOf(check)),
    ),
    '## Release rules',
    'A rule applies if its release is above the installed one and not above `--to`, whatever lies between. A pre-release counts as\nits release. "Or v1.6.6" marks a change that v1.6 got too.',
    table(
      ['Check', 'Release', ...head],
      rules.flatMap((rule) => rowsOf(rule, releasesOf(rule))),
    ),
    '## The new charts',
    'What [`platform diff`](../preparing.md) finds, and `platform upgrade` with it. A failure that is [unsure](reasons.md#unsure-failures-of-a-diff) only warns, but for data that an upgrade by the hook would lose.',
    table(['Check', ...head], rowsOf({ id: 'diff', reasons: DIFF_REASONS })),
    '## To check by hand',
    'The check `by-hand` warns of each point of the release notes that concerns the cluster, but that only you can check.',
    table(
      ['Reason', 'Release', 'Apps', 'Point'],
      RELEASE_NOTES.map(({ reason, release, apps = [], message }) => [
        code(reason),
        crossing(release),
        apps.join(', '),
        prose(message),
      ]),
    ),
    '## Nodes',
    table(
      ['Check', ...head],
      NODE_CHECKS.flatMap((check) => rowsOf(check)),
    ),
  ];
}
