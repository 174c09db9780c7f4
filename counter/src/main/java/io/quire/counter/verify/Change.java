package io.quire.counter.verify;

/** What may have become of a table since it was last checked. Each includes those before it. */
enum Change {
  NONE,
  /** Its fingerprint tells all. */
  DEFINITION,
  /** The server has loaded it again for a harmless reason, as far as can be told. */
  RELOADED,
  /** Nothing is known of the time before. */
  UNKNOWN,
  /** It may have been emptied or exchanged, which no fingerprint shows. */
  ROWS
}
