/** The headers by which each maker's API chooses a part of the key's account. */
export const ACCOUNT_HEADERS: Record<'openai' | 'anthropic', string[]> = {
  openai: ['openai-organization', 'openai-project'],
  anthropic: ['anthropic-workspace-id', 'anthropic-user-profile-id'],
};
