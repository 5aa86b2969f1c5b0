import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { parseInput } from '../../project/files/problems.ts';
import { ModelName, Name } from '../../project/schema/config.ts';
import { InputError } from '../../util/errors.ts';
import type { CommandOutput } from '../output.ts';
import { starterFiles } from '../starter.ts';

export function init(options: { suite: string; model: string; judge: string }): CommandOutput {
  const files = starterFiles({
    suite: parseInput(Name, options.suite, '--suite'),
    model: parseInput(ModelName, options.model, '--model'),
    judge: parseInput(ModelName, options.judge, '--judge'),
  });
  const paths = Object.keys(files);
  const taken = paths.filter((path) => existsSync(path));
  if (taken.length > 0)
    throw new InputError(
      `Nothing was written, since these exist: ${taken.join(', ')}. Move them, or use another folder.`,
    );

  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: 'wx' });
  }
  const text = [
    'Wrote a starter project:',
    ...paths.map((path) => `  ${path}`),
    '',
    'Set OPENAI_API_KEY, and OPENAI_BASE_URL for any provider but OpenAI. Then compare a new model with the one you run:',
    '  $ changeover gate --candidate MODEL',
  ];
  return { json: { files: paths }, text: text.join('\n') };
}
