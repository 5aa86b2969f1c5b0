import { existsSync } from 'node:fs';
import { z } from 'zod';
import { MAIN_PROMPT, promptTitle } from '../../providers/prompts.ts';
import { InputError } from '../../util/errors.ts';
import { Problems } from '../files/problems.ts';
import { ProjectReader } from '../files/reader.ts';
import { Name, ToolConfig } from '../schema/config.ts';

interface PromptsAndTools {
  prompt?: string;
  prompts?: Record<string, string>;
  tools?: ToolConfig[];
}

/** Reads the files named by `--prompt [NAME=]FILE` and `--tools FILE`. */
export function readPromptFlags(paths: { prompt?: string[]; tools?: string }): PromptsAndTools {
  const problems = new Problems();
  const reader = new ProjectReader('.', problems);
  const texts = new Map<string, string>();
  for (const [name, file] of (paths.prompt ?? []).map(parsePromptFlag)) {
    if (!file) throw new InputError('--prompt needs a file, as FILE or NAME=FILE.');
    if (texts.has(name))
      throw new InputError(
        `--prompt gives the ${promptTitle(name)} twice. Give each once, as NAME=FILE if it has a name.`,
      );
    const text = reader.text(file)?.trim();
    // An empty file removes the main prompt. A named prompt cannot be removed, since cases refer to it.
    if (text === '' && name !== MAIN_PROMPT) problems.add(file, 'is empty. Write the prompt in it.');
    texts.set(name, text ?? '');
  }
  const tools = paths.tools ? problems.parse(z.array(ToolConfig), reader.yaml(paths.tools))?.value : undefined;
  if (problems.hasAny) throw problems.toError();
  const { [MAIN_PROMPT]: prompt, ...prompts } = Object.fromEntries(texts);
  return { prompt, ...(Object.keys(prompts).length > 0 && { prompts }), tools };
}

/** A path may contain "=" too, so a value that names an existing file is not split. */
function parsePromptFlag(given: string): [name: string, file: string] {
  const name = given.slice(0, Math.max(0, given.indexOf('=')));
  return Name.safeParse(name).success && !existsSync(given)
    ? [name, given.slice(name.length + 1)]
    : [MAIN_PROMPT, given];
}
