package io.quire.control.preflight;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an account may do, from its SHOW GRANTS. That covers the roles which are active at login,
 * and so exactly those that Quire's connections have.
 */
final class Grants {
  private static final String NAME = "(\\*|`(?:[^`]|``)*+`)";
  private static final Pattern LINE =
      Pattern.compile(
          "(?s)(GRANT|REVOKE) (.+?) ON "
              + NAME
              + "\\."
              + NAME
              + " (?:TO|FROM) (`(?:[^`]|``)*+`|\\w+).*");
  private static final Pattern ON_SOME_COLUMNS =
      Pattern.compile("[A-Z ]+ \\((?:`(?:[^`]|``)*+`|[^)`])*+\\)");
  private static final String ALL = "ALL PRIVILEGES";

  /** A null name stands for every database or table. MariaDB lists a role as a grantee apart. */
  private record Grant(
      boolean revokes,
      Set<String> privileges,
      @Nullable String database,
      @Nullable String table,
      String grantee) {
    boolean has(String privilege) {
      return privileges.contains(privilege) || privileges.contains(ALL);
    }
  }

  private final List<Grant> grants = new ArrayList<>();
  private final boolean wildcards;
  private final boolean ignoreCase;

  /**
   * Takes the lines of SHOW GRANTS.
   *
   * @param wildcards false under {@code partial_revokes}, which makes every name literal
   */
  Grants(List<String> lines, boolean wildcards, boolean ignoreCase) {
    this.wildcards = wildcards;
    this.ignoreCase = ignoreCase;
    for (String line : lines) {
      Matcher parts = LINE.matcher(line);
      if (parts.matches()) {
        Set<String> privileges =
            Stream.of(ON_SOME_COLUMNS.matcher(parts.group(2)).replaceAll("").split(",", -1))
                .map(String::strip)
                .collect(Collectors.toSet());
        grants.add(
            new Grant(
                parts.group(1).equals("REVOKE"),
                privileges,
                name(parts.group(3)),
                name(parts.group(4)),
                parts.group(5)));
      }
    }
  }

  boolean global(String privilege) {
    return grants.stream().anyMatch(grant -> grant.database == null && grant.has(privilege));
  }

  boolean onDatabase(String privilege, String database) {
    String name = folded(database);
    boolean revoked =
        grants.stream()
            .anyMatch(
                grant -> grant.revokes && name.equals(grant.database) && grant.has(privilege));
    return (global(privilege) && !revoked)
        || grants.stream()
            .map(Grant::grantee)
            .distinct()
            .anyMatch(
                grantee ->
                    closest(grantee, name).filter(grant -> grant.has(privilege)).isPresent());
  }

  boolean onTable(String privilege, String database, String table) {
    return onDatabase(privilege, database)
        || grants.stream()
            .anyMatch(
                grant ->
                    folded(database).equals(grant.database)
                        && folded(table).equals(grant.table)
                        && grant.has(privilege));
  }

  /** Where to grant more. A grant on the bare name would hide what a pattern gives now. */
  String levelOf(String database) {
    String grantee = grants.isEmpty() ? "" : grants.get(0).grantee;
    return SqlBuilder.quoted(
            closest(grantee, folded(database)).map(Grant::database).orElse(database))
        + ".*";
  }

  /**
   * Of several patterns that match a database, MySQL takes the most specific and ignores the rest.
   */
  private Optional<Grant> closest(String grantee, String database) {
    return grants.stream()
        .filter(
            grant ->
                !grant.revokes
                    && grant.table == null
                    && grant.grantee.equals(grantee)
                    && grant.database != null
                    && matches(grant.database, database))
        .max(
            Comparator.comparingInt(
                grant -> specificity(requireNonNull(grant.database), database)));
  }

  private static int specificity(String pattern, String database) {
    return pattern.replace("\\", "").equals(database)
        ? Integer.MAX_VALUE
        : pattern.replaceAll("\\\\.", "x").replaceFirst("(?s)[%_].*", "").length();
  }

  private boolean matches(String pattern, String database) {
    if (!wildcards) {
      return pattern.equals(database);
    }
    String regex =
        Pattern.compile("(?s)\\\\?.")
            .matcher(pattern)
            .results()
            .map(
                part ->
                    switch (part.group()) {
                      case "%" -> ".*";
                      case "_" -> ".";
                      default -> Pattern.quote(part.group().replaceFirst("(?s)^\\\\(?=.)", ""));
                    })
            .collect(joining("", "(?s)", ""));
    return database.matches(regex);
  }

  private @Nullable String name(String written) {
    return written.equals("*")
        ? null
        : folded(written.substring(1, written.length() - 1).replace("``", "`"));
  }

  private String folded(String name) {
    return ignoreCase ? name.toLowerCase(Locale.ROOT) : name;
  }
}
