import { familyOf } from '../pins.ts';
import type { ModelApi } from './apis.ts';

/** The maker of an API, by the variables that its own SDK reads. */
export interface Vendor {
  keyEnv: string;
  urlEnv: string;
  /** Absent for OpenAI, which serves a project that names no provider. */
  provider?: { name: string; url: string };
}

const OPENAI: Vendor = { keyEnv: 'OPENAI_API_KEY', urlEnv: 'OPENAI_BASE_URL' };
const ANTHROPIC: Vendor = {
  keyEnv: 'ANTHROPIC_API_KEY',
  urlEnv: 'ANTHROPIC_BASE_URL',
  provider: { name: 'anthropic', url: 'https://api.anthropic.com' },
};

export const VENDORS: Record<ModelApi, Vendor> = { chat: OPENAI, responses: OPENAI, messages: ANTHROPIC };

export function isConfigured({ keyEnv, urlEnv }: Vendor): boolean {
  return [keyEnv, urlEnv].some((name) => process.env[name]?.trim());
}

/** Messages if only Anthropic's variables are set, and the model, if it is known, is one of Anthropic's. */
export function likelyApi(model: string | undefined): ModelApi {
  const fits = model === undefined || familyOf(model) === 'anthropic';
  return fits && isConfigured(ANTHROPIC) && !isConfigured(OPENAI) ? 'messages' : 'chat';
}
