package io.quire.protocol.statement;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Parses what follows SHOW. */
record ShowParser(Tokens text, Cursor in) {
  private static final Set<String> MODIFIERS = Words.of("FULL EXTENDED GLOBAL SESSION LOCAL");

  Statement parse() {
    Statement own = administration();
    if (own != null) {
      in.expectEnd();
      return own;
    }
    boolean counts = in.accept("COUNT", "(", "*", ")");
    if (counts || in.sees("WARNINGS") || in.sees("ERRORS")) {
      return warnings(counts);
    }
    in.acceptAny(MODIFIERS);
    return in.accept("CREATE") ? definition() : list();
  }

  private @Nullable Administration administration() {
    if (in.accept("QUIRE", "ADVICE")) {
      return new Administration.ShowQuireAdvice(text);
    }
    if (in.accept("QUIRE", "CACHE")) {
      return new Administration.ShowQuireCache(text);
    }
    if (in.accept("QUIRE", "LISTINGS")) {
      return new Administration.ShowQuireListings(text);
    }
    if (in.accept("QUIRE", "SLOW")) {
      return new Administration.ShowQuireSlow(text);
    }
    if (in.accept("GRANTS")) {
      return new Administration.ShowGrants(text, in.accept("FOR") ? account() : null);
    }
    boolean full = in.accept("FULL", "PROCESSLIST");
    return full || in.accept("PROCESSLIST") ? new Administration.ShowProcessList(text, full) : null;
  }

  /** Its user, or null for the current one. A user is the same from every host. */
  private @Nullable String account() {
    if (in.accept("CURRENT_USER")) {
      in.accept("(", ")");
      return null;
    }
    int user = in.at();
    if (!text.isName(user) && text.kind(user) != TokenKind.STRING) {
      throw unknown();
    }
    in.skipTo(user + (text.kind(user + 1) == TokenKind.USER_VARIABLE ? 2 : 1));
    return text.name(user);
  }

  private ShowWarnings warnings(boolean counts) {
    boolean errorsOnly = in.accept("ERRORS");
    if (!errorsOnly && !in.accept("WARNINGS")) {
      throw unknown();
    }
    Limit limit = !counts && in.accept("LIMIT") ? Limit.parse(in) : Limit.NONE;
    in.expectEnd();
    return new ShowWarnings(text, errorsOnly, counts, limit);
  }

  private ShowCreate definition() {
    ShowCreate.Kind kind =
        in.accept("SCHEMA")
            ? ShowCreate.Kind.DATABASE
            : Stream.of(ShowCreate.Kind.values())
                .filter(each -> in.accept(each.name()))
                .findFirst()
                .orElseThrow(this::unknown);
    if (kind == ShowCreate.Kind.DATABASE) {
      in.accept("IF", "NOT", "EXISTS");
    }
    TableName name = in.tableName();
    in.expectEnd();
    return new ShowCreate(text, kind, name);
  }

  private Show list() {
    Show.Subject subject = subject();
    TableName table = null;
    if (subject == Show.Subject.COLUMNS || subject == Show.Subject.INDEXES) {
      if (!acceptFrom()) {
        throw unknown();
      }
      table = in.tableName();
    }
    String database = acceptFrom() ? in.name() : null;
    Span where = new Span(text.find(in.rest(), Set.of("WHERE")), text.size());
    return new Show(text, subject, table, database, where);
  }

  private Show.Subject subject() {
    if (in.accept("TABLE", "STATUS")) {
      return Show.Subject.TABLE_STATUS;
    }
    if (in.accept("FUNCTION", "STATUS") || in.accept("PROCEDURE", "STATUS")) {
      return Show.Subject.ROUTINES;
    }
    String word = text.keyword(in.at());
    Show.Subject subject =
        switch (word) {
          case "DATABASES", "SCHEMAS" -> Show.Subject.DATABASES;
          case "TABLES" -> Show.Subject.TABLES;
          case "COLUMNS", "FIELDS" -> Show.Subject.COLUMNS;
          case "INDEX", "INDEXES", "KEYS" -> Show.Subject.INDEXES;
          case "TRIGGERS" -> Show.Subject.TRIGGERS;
          case "EVENTS" -> Show.Subject.EVENTS;
          case "VARIABLES" -> Show.Subject.VARIABLES;
          case "COLLATION", "CHARACTER", "CHARSET" -> Show.Subject.CHARACTER_SETS;
          case "ENGINES", "STORAGE", "STATUS", "PLUGINS", "PRIVILEGES" -> Show.Subject.SERVER;
          default -> throw unknown();
        };
    in.expect(word);
    return subject;
  }

  private boolean acceptFrom() {
    return in.accept("FROM") || in.accept("IN");
  }

  private SqlError unknown() {
    return new Cursor(text, 0).unexpected();
  }
}
