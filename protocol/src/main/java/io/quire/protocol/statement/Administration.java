package io.quire.protocol.statement;

import io.quire.protocol.sql.Tokens;
import org.jspecify.annotations.Nullable;

/** A statement about the gateways themselves, which no server could answer. */
public sealed interface Administration extends Statement {
  /**
   * KILL [CONNECTION | QUERY].
   *
   * @param id null for CONNECTION_ID()
   */
  record Kill(Tokens text, boolean queryOnly, @Nullable Long id) implements Administration {
    @Override
    public Verb verb() {
      return Verb.KILL;
    }
  }

  /** SHOW [FULL] PROCESSLIST. */
  record ShowProcessList(Tokens text, boolean full) implements Administration {
    @Override
    public Verb verb() {
      return Verb.SHOW;
    }
  }

  /**
   * SHOW GRANTS.
   *
   * @param user null for the client's own
   */
  record ShowGrants(Tokens text, @Nullable String user) implements Administration {
    @Override
    public Verb verb() {
      return Verb.SHOW;
    }
  }

  /** SHOW QUIRE ADVICE. */
  record ShowQuireAdvice(Tokens text) implements Administration {
    @Override
    public Verb verb() {
      return Verb.SHOW;
    }
  }

  /** SHOW QUIRE CACHE. */
  record ShowQuireCache(Tokens text) implements Administration {
    @Override
    public Verb verb() {
      return Verb.SHOW;
    }
  }

  /** SHOW QUIRE LISTINGS. */
  record ShowQuireListings(Tokens text) implements Administration {
    @Override
    public Verb verb() {
      return Verb.SHOW;
    }
  }

  /** SHOW QUIRE SLOW. */
  record ShowQuireSlow(Tokens text) implements Administration {
    @Override
    public Verb verb() {
      return Verb.SHOW;
    }
  }

  /** REFRESH LISTING. */
  record RefreshListing(Tokens text, String name) implements Administration {
    @Override
    public Verb verb() {
      return Verb.REFRESH;
    }
  }

  /** RELOAD QUIRE MAP. */
  record ReloadMap(Tokens text) implements Administration {
    @Override
    public Verb verb() {
      return Verb.RELOAD;
    }
  }
}
