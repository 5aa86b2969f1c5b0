import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Document, parseDocument } from 'yaml';
import { findSuite } from '../../project/load/find.ts';
import { loadSuite } from '../../project/load/load.ts';
import { MODELS_FILE } from '../../project/schema/config.ts';
import type { Suite } from '../../project/schema/suite.ts';

/** Seconds stand in for days, so the canary takes half the traffic to see enough of it. */
const SHORT = {
  rollout: {
    shadow: { duration: '4s', sample: 400 },
    canary: { percent: 50, min: '5s', max: '20s', check_every: '1s', rule_out: { early: 10, final: 10 } },
  },
  traffic: { settle: '500ms' },
  online: { owner: 'the support lead' },
};

/** Copies the grocery example into a folder, pointed at the simulated provider. */
export function demoProject(folder: string, providerUrl: string): Suite {
  cpSync(new URL('../../../examples/grocery', import.meta.url), folder, {
    recursive: true,
    filter: (path) => !path.endsWith('.changeover'),
  });
  const file = findSuite(folder);
  edit(join(folder, file.file), (config) => {
    for (const [key, value] of Object.entries(SHORT)) config.set(key, value);
  });
  edit(join(folder, MODELS_FILE), (models) => {
    const [name] = Object.keys((models.toJS() as Suite['models']).providers);
    models.setIn(['providers', name, 'base_url'], providerUrl);
  });
  return loadSuite(file);
}

function edit(file: string, change: (document: Document) => void): void {
  const document = parseDocument(readFileSync(file, 'utf8'));
  change(document);
  writeFileSync(file, document.toString());
}
