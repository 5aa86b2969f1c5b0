import { existsSync } from 'node:fs';
import { z } from 'zod';
import { MAIN_PROMPT, promptTitle } from '../../providers/prompts.ts';
import { InputError } from '../../util/errors.ts';
import { Problems } from '../files/problems.ts';
import { ProjectReader } from '../files/reader.ts';
import { Name, ToolConfig } from '../schema/config.ts';

interface Shaping {
  prompt?: string;
  prompts?: Record<string, string>;
  tools?: ToolConfig[];
}

/** The prompts and the tools file that are named on the command line. Each prompt is given as [NAME=]FILE. */
export function readPromptFlags(paths: { prompt?: string[]; tools?: string }): Shaping {
  const problems = new Problems();
  const files = new ProjectReader('.', problems);
  const texts = new Map<string, string>();
  for (const [name, file] of (paths.prompt ?? []).map(nameAndFile)) {
    if (!file) throw new InputError('--prompt needs a file, as FILE or NAME=FILE.');
    if (texts.has(name))
      throw new InputError(
        `--prompt gives the ${promptTitle(name)} twice. Give each once, as NAME=FILE if it has a name.`,
      );
    const text = files.text(file)?.trim();
    // An empty main prompt takes it away. A named one is kept, since cases ask for it.
    if (text === '' && name !== MAIN_PROMPT) problems.add(file, 'is empty. Write the prompt in it.');
    texts.set(name, text ?? '');
  }
  const tools = paths.tools ? problems.parse(z.array(ToolConfig), files.yaml(paths.tools))?.value : undefined;
  if (problems.hasAny) throw problems.toError();
  const { [MAIN_PROMPT]: prompt, ...prompts } = Object.fromEntries(texts);
  return { prompt, ...(Object.keys(prompts).length > 0 && { prompts }), tools };
}

/** A path can hold "=" too, so one that exists is taken whole. */
function nameAndFile(given: string): [name: string, file: string] {
  const name = given.slice(0, Math.max(0, given.indexOf('=')));
  return Name.safeParse(name).success && !existsSync(given)
    ? [name, given.slice(name.length + 1)]
    : [MAIN_PROMPT, given];
}
