import { loadSuite } from '../../../project/load/load.ts';
import { InputError } from '../../../util/errors.ts';
import { folderWith } from '../../support/cli.ts';

export const CONFIG = `suite: shop
assistant_model: large-2026-06
categories: [delivery, must_refuse]
judge: { model: judge-2026-06 }
gate: { must_pass: { must_refuse: 90 } }
`;

type Texts = Record<string, string | Buffer>;

/** A project in which a rubric grades delivery, and only checks grade must_refuse. */
export function projectWith(files: Texts = {}, config = 'cases: evals/cases/*\n') {
  return folderWith({ 'evals/shop.yaml': CONFIG + config, 'evals/rubrics/delivery.md': 'ON_TIME: it is.', ...files });
}

export function suiteIn(root: string) {
  return loadSuite({ root, file: 'evals/shop.yaml' });
}

export function problemsIn(root: string) {
  try {
    suiteIn(root);
    return [];
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return error.message.split('\n');
  }
}
