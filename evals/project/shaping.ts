import { z } from 'zod';
import { Tool } from '../config.ts';
import { Files } from './files.ts';
import { Problems } from './problems.ts';

/** A prompt and a tools file that are named on the command line. */
export function readShaping(paths: { prompt?: string; tools?: string }): { prompt?: string; tools?: Tool[] } {
  const problems = new Problems();
  const files = new Files('.', problems);
  const prompt = paths.prompt && files.text(paths.prompt)?.trim();
  const tools = paths.tools ? problems.parse(z.array(Tool), files.yaml(paths.tools))?.value : undefined;
  if (problems.any) throw problems.error();
  return { prompt, tools };
}
