package io.quire.protocol.sql.ddl;

import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An option of a table or of one of its partitions, of a kind that shows in no column or index.
 *
 * @param span its keyword
 */
public record TableOption(Kind kind, @Override Span span) implements AlterAction {
  private static final Set<String> BEFORE_A_COLUMN =
      Words.of("ADD COLUMN DROP MODIFY CHANGE AFTER");

  /** What it sets. */
  public enum Kind {
    /** DATA DIRECTORY or INDEX DIRECTORY. */
    DIRECTORY,
    /** The other server of a FEDERATED table. */
    CONNECTION,
    TABLESPACE,
    /** IMPORT TABLESPACE or DISCARD TABLESPACE. */
    TABLESPACE_FILE,
    /** CHARACTER SET DEFAULT. */
    DEFAULT_CHARACTER_SET,
    AUTO_INCREMENT
  }

  /**
   * Options need no comma between them, and partitions have their own at any depth. So they are
   * told by their neighbours, which may take a column for one but misses none.
   */
  static List<TableOption> in(Tokens tokens, Span span) {
    List<TableOption> options = new ArrayList<>();
    int query = tokens.find(span, Set.of("SELECT"));
    int outermost = span.from();
    for (int i = span.from(); i < span.to(); i++) {
      outermost = i > outermost ? tokens.after(outermost) : outermost;
      Kind kind = kindAt(tokens, i);
      if (kind != null && (kind != Kind.CONNECTION || (i == outermost && i < query))) {
        options.add(new TableOption(kind, Span.at(i)));
      }
    }
    return List.copyOf(options);
  }

  private static @Nullable Kind kindAt(Tokens tokens, int i) {
    boolean assigned = tokens.is(i + 1, "=");
    int value = assigned ? i + 2 : i + 1;
    boolean text = tokens.kind(value) == TokenKind.STRING;
    String before = tokens.keyword(i - 1);
    return switch (tokens.keyword(i)) {
      case "DIRECTORY" ->
          text && (before.equals("DATA") || before.equals("INDEX")) ? Kind.DIRECTORY : null;
      case "CONNECTION" -> text ? Kind.CONNECTION : null;
      case "TABLESPACE" -> {
        if (before.equals("IMPORT") || before.equals("DISCARD")) {
          yield Kind.TABLESPACE_FILE;
        }
        yield BEFORE_A_COLUMN.contains(before) || tokens.is(i - 1, "(") ? null : Kind.TABLESPACE;
      }
      case "CHARSET" -> tokens.is(value, "DEFAULT") ? Kind.DEFAULT_CHARACTER_SET : null;
      case "SET" ->
          tokens.is(value, "DEFAULT") && (before.equals("CHARACTER") || before.equals("CHAR"))
              ? Kind.DEFAULT_CHARACTER_SET
              : null;
      case "AUTO_INCREMENT" ->
          assigned || tokens.kind(value) == TokenKind.NUMBER ? Kind.AUTO_INCREMENT : null;
      default -> null;
    };
  }
}
