package io.quire.router.txn;

import org.jspecify.annotations.Nullable;

/** How a transaction runs. What is null is left to the session's variables. */
public record Characteristics(@Nullable Isolation isolation, @Nullable Boolean readOnly) {
  public static final Characteristics UNSET = new Characteristics(null, null);

  /** These, with what they leave open taken from the others. */
  public Characteristics over(Characteristics others) {
    return new Characteristics(
        isolation == null ? others.isolation : isolation,
        readOnly == null ? others.readOnly : readOnly);
  }
}
