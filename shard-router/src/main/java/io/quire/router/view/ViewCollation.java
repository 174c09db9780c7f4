package io.quire.router.view;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.CollationUse;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ViewDefinition;
import io.quire.protocol.statement.TableUses;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.Views;
import java.nio.charset.Charset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * MySQL reads a view under the {@code collation_connection} that it was made with, and the rest of
 * a statement under the client's. One text has only one, so it gets that of the parts which care.
 *
 * @param name the collation for the whole statement
 * @param clients the session's own
 */
record ViewCollation(String name, String clients, String clientCharset) {
  static ViewCollation of(Tokens statement, Catalog catalog, Variables session) {
    String clients = requireNonNull(session.get("collation_connection"));
    Views views = catalog.homeObjects().views();
    List<ViewDefinition> caring =
        TableUses.stored(statement).stream()
            .filter(table -> catalog.view(table) != null)
            .flatMap(table -> views.withSources(catalog.facts().fold(table.name())).stream())
            .map(views.byName()::get)
            .filter(view -> view != null && view.dependsOnCollation())
            .toList();
    String name = caring.isEmpty() ? clients : caring.get(0).collation();
    for (ViewDefinition view : caring) {
      if (!view.collation().equals(name)) {
        throw Errors.unsupported(
            "the views %s and %s in one statement, since they compute text under different collations"
                .formatted(caring.get(0).name(), view.name()),
            "Create both under the same SET NAMES.");
      }
    }
    if (!name.equals(clients) && CollationUse.matters(statement)) {
      throw Errors.unsupported(
          "computing text under %s beside the view %s, which does so under %s"
              .formatted(clients, caring.get(0).name(), name),
          "Send SET collation_connection = " + name + ", or create the view again.");
    }
    return new ViewCollation(name, clients, requireNonNull(session.get("character_set_client")));
  }

  /** Keeps the client's strings from being converted to a view's smaller character set. */
  Tokens protectStrings(Tokens statement) {
    if (charsetOf(name).equals(charsetOf(clients))) {
      return statement;
    }
    Map<Span, String> introducers = new HashMap<>();
    for (Span string : CollationUse.stringsBeyondAscii(statement)) {
      introducers.put(new Span(string.from(), string.from()), " _" + clientCharset + " ");
    }
    return Substitution.apply(statement, introducers);
  }

  /** Whether a view's string survives both the client's and the connection's character set. */
  boolean carries(String text) {
    return holds(clientCharset, text)
        && (charsetOf(name).equals(clientCharset) || holds(charsetOf(name), text));
  }

  private static boolean holds(String charset, String text) {
    if (charset.startsWith("utf8")) {
      return charset.equals("utf8mb4") || text.codePoints().allMatch(Character::isBmpCodePoint);
    }
    Charset java = Dialect.javaCharset(charset);
    return !java.equals(UTF_8) && java.newEncoder().canEncode(text);
  }

  private static String charsetOf(String collation) {
    return collation.replaceFirst("_.*", "");
  }
}
