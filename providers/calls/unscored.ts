/** No grade, because the provider or the judge was unavailable. Neither a pass nor a fail. */
export interface Unscored {
  unscored: string;
  /** The judge refuses this material, so trying again will not help. */
  refused?: boolean;
  /** The provider says that it has no such model. */
  gone?: boolean;
  /** The provider refused even a trial request, which may be the fault of its parameters. */
  rejected?: boolean;
  /** It was last told to slow down, which says nothing of whether the release works. */
  throttled?: boolean;
}

export function isUnscored(value: object): value is Unscored {
  return 'unscored' in value;
}
