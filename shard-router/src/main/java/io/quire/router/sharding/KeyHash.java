package io.quire.router.sharding;

/** The hash of the {@code hash} method. Changing anything here would lose users' rows. */
final class KeyHash {
  private KeyHash() {}

  /** 64-bit FNV-1a, mixed by SplitMix64's finalizer since short keys leave its high bits alike. */
  static long of(byte[] canonical) {
    long hash = 0xcbf29ce484222325L;
    for (byte each : canonical) {
      hash = (hash ^ (each & 0xff)) * 0x100000001b3L;
    }
    hash = (hash ^ (hash >>> 30)) * 0xbf58476d1ce4e5b9L;
    hash = (hash ^ (hash >>> 27)) * 0x94d049bb133111ebL;
    return hash ^ (hash >>> 31);
  }

  /** Lamping and Veach's jump hash: a table added at the end takes rows and the rest stay. */
  static int table(long hash, int tables) {
    long state = hash;
    long table = 0;
    long next = 0;
    while (next < tables) {
      table = next;
      state = state * 2862933555777941757L + 1;
      next = (long) ((table + 1) * ((double) (1L << 31) / ((state >>> 33) + 1)));
    }
    return (int) table;
  }
}
