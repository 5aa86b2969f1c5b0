/** A run with no grade, because the provider or the judge was unavailable. It is neither a pass nor a fail. */
export interface Unscored {
  unscored: string;
  /** The judge refuses this material, so trying again will not help. */
  refused?: boolean;
  /** The provider says that it has no such model. */
  gone?: boolean;
  /** The provider rejected even a probe, which may be because of the release's parameters. */
  rejected?: boolean;
  /** The last reply was a 429, which does not show whether the release works. */
  throttled?: boolean;
}

export function isUnscored(value: object): value is Unscored {
  return 'unscored' in value;
}
