package io.quire.gateway.statement;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.control.ddl.Alteration;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.catalog.CheckNames;
import io.quire.router.config.PhysicalTable;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An ALTER TABLE, CREATE INDEX or DROP INDEX, read only as far as a dry run on a copy cannot tell
 * what it does.
 */
record ParsedAlter(Tokens tokens, TableName table) {
  private static final int LONGEST_TEXT = 160;
  private static final Set<String> NO_COLUMN =
      Words.of("INDEX KEY PRIMARY FOREIGN CHECK CONSTRAINT PARTITION");
  private static final Set<String> RENAMED = Words.of("COLUMN INDEX KEY");
  private static final Set<String> LOSING_ROWS = Words.of("DROP TRUNCATE REORGANIZE");
  private static final Set<String> UNFIT_FOR_PARTITIONS =
      Words.of("EXCHANGE DISCARD IMPORT ANALYZE CHECK OPTIMIZE REPAIR");

  /** Whether it only disables or enables keys, which InnoDB ignores. */
  boolean isIdle() {
    Cursor in = new Cursor(tokens, table.span().to());
    return (in.accept("DISABLE", "KEYS") || in.accept("ENABLE", "KEYS")) && in.atEnd();
  }

  /** Refuses what must not even be tried. */
  Alteration alteration() {
    for (int i = table.span().to(); i < tokens.size(); i++) {
      String refusal = refusalAt(i);
      if (refusal != null) {
        throw TableErrors.unsafeAlteration(table.name(), refusal, "Nothing was changed.");
      }
    }
    Map<String, String> retired = new HashMap<>();
    if (tokens.is(0, "ALTER")) {
      tokens
          .split(new Span(table.span().to(), tokens.size()))
          .forEach(c -> noteRetired(c, retired));
    }
    String text = tokens.text(new Span(0, tokens.size())).replaceAll("\\s+", " ");
    return new Alteration(
        text.length() <= LONGEST_TEXT ? text : text.substring(0, LONGEST_TEXT) + "...",
        digest(),
        retired,
        tokens.any(i -> LOSING_ROWS.contains(tokens.keyword(i)) && tokens.is(i + 1, "PARTITION")),
        tokens.any(
            i ->
                tokens.is(i, "AUTO_INCREMENT")
                    && (tokens.is(i + 1, "=") || tokens.kind(i + 1) == TokenKind.NUMBER)));
  }

  /** The statement for one table. */
  byte[] sqlFor(Alteration.Target target) {
    PhysicalTable physical = target.table();
    Map<Span, String> replacements = new HashMap<>();
    replacements.put(
        table.span(),
        SqlBuilder.quoted(physical.database().name()) + "." + SqlBuilder.quoted(physical.name()));
    CheckNames names = new CheckNames(table.name(), physical.name());
    boolean renames = target.role() != Alteration.Role.STUB;
    for (int i = table.span().to(); renames && i < tokens.size(); i++) {
      boolean constraint = tokens.is(i - 1, "CONSTRAINT");
      boolean existing = tokens.is(i - 2, "DROP") || tokens.is(i - 2, "ALTER");
      if (tokens.isName(i) && existing && (constraint || tokens.is(i - 1, "CHECK"))) {
        replacements.put(
            Span.at(i), SqlBuilder.quoted(existingCheck(tokens.name(i), names, target.checks())));
      } else if (tokens.isName(i) && constraint && tokens.is(i + 1, "CHECK")) {
        replacements.put(Span.at(i), SqlBuilder.quoted(names.physical(tokens.name(i))));
      }
    }
    return new SqlBuilder(tokens).add(new Span(0, tokens.size()), replacements).build();
  }

  /** A name that is no check's may be a unique key's. */
  private static String existingCheck(String name, CheckNames names, Set<String> checks) {
    return Stream.of(names.physical(name), name + "_" + names.physicalTable())
        .filter(own -> checks.stream().anyMatch(own::equalsIgnoreCase))
        .findFirst()
        .orElse(name);
  }

  private @Nullable String refusalAt(int i) {
    String word = tokens.keyword(i);
    String next = tokens.keyword(i + 1);
    if (word.equals("RENAME") && !RENAMED.contains(next)) {
      return "renames the table, whose name is in the map";
    }
    if (word.equals("REFERENCES") || word.equals("FOREIGN")) {
      return "has a foreign key, which cannot hold across shards";
    }
    if ((word.equals("TABLESPACE") && !followsVerb(i))
        || (List.of("DATA", "INDEX").contains(word) && next.equals("DIRECTORY"))) {
      return "names a server's own storage";
    }
    if (UNFIT_FOR_PARTITIONS.contains(word) && next.equals("PARTITION")) {
      return "has " + word + " PARTITION, which is for one physical table";
    }
    boolean charset =
        word.equals("CHARSET") || (word.equals("SET") && tokens.is(i - 1, "CHARACTER"));
    return charset && next.equals("DEFAULT")
        ? "asks for a default character set, which may differ between shards"
        : null;
  }

  /** Whether a word stands where a column's name would. */
  private boolean followsVerb(int i) {
    return Stream.of("ADD", "COLUMN", "DROP", "MODIFY", "CHANGE", "AFTER", "(")
        .anyMatch(word -> tokens.is(i - 1, word));
  }

  private void noteRetired(Span clause, Map<String, String> retired) {
    Cursor in = new Cursor(tokens, clause.from());
    boolean drops = in.accept("DROP");
    if (drops ? NO_COLUMN.contains(tokens.keyword(in.at())) : !renamesColumn(in)) {
      return;
    }
    in.accept("COLUMN");
    in.accept("IF", "EXISTS");
    String name = in.name();
    in.accept("TO");
    String successor = drops ? "" : in.name();
    if (!name.equalsIgnoreCase(successor)) {
      retired.put(name.toLowerCase(Locale.ROOT), successor);
    }
  }

  private static boolean renamesColumn(Cursor in) {
    return in.accept("CHANGE") || in.accept("RENAME", "COLUMN");
  }

  private String digest() {
    StringJoiner words = new StringJoiner("\0");
    for (int i = 0; i < tokens.size(); i++) {
      if (i < table.span().from() || i >= table.span().to()) {
        words.add(tokens.isName(i) ? tokens.name(i).toUpperCase(Locale.ROOT) : tokens.latin1(i));
      }
    }
    return UUID.nameUUIDFromBytes(words.toString().getBytes(UTF_8)).toString();
  }
}
