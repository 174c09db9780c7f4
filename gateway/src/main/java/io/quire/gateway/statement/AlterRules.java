package io.quire.gateway.statement;

import io.quire.control.ddl.Alteration;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ddl.AlterAction;
import io.quire.protocol.sql.ddl.AlterAction.ChangePartitions;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.sql.ddl.TableOption;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What Quire must know of an ALTER of a sharded table that a dry run on a copy cannot tell. */
final class AlterRules {
  private static final int LONGEST_TEXT = 160;

  private AlterRules() {}

  /** Whether it only disables or enables keys, which InnoDB ignores. */
  static boolean isIdle(Ddl ddl) {
    return ddl instanceof Ddl.AlterTable alter
        && alter.actions().size() == 1
        && alter.actions().get(0) instanceof AlterAction.SwitchKeys;
  }

  /** Refuses what must not even be tried. */
  static Alteration alteration(Tokens text, Ddl.AlterTable alter) {
    Map<String, String> retired = new HashMap<>();
    boolean removesRows = false;
    for (AlterAction action : alter.actions()) {
      String refusal = refusal(action);
      if (refusal != null) {
        throw TableErrors.unsafeAlteration(alter.table().name(), refusal, "Nothing was changed.");
      }
      if (action instanceof AlterAction.DropColumn drop) {
        retired.put(drop.column().toLowerCase(Locale.ROOT), "");
      } else if (action instanceof AlterAction.RenameColumn rename
          && !rename.from().equalsIgnoreCase(rename.to())) {
        retired.put(rename.from().toLowerCase(Locale.ROOT), rename.to());
      } else if (action instanceof ChangePartitions change) {
        removesRows |=
            switch (change.operation()) {
              case DROP, TRUNCATE, REORGANIZE -> true;
              default -> false;
            };
      }
    }
    String shown = text.text(text.all()).replaceAll("\\s+", " ");
    return new Alteration(
        shown.length() <= LONGEST_TEXT ? shown : shown.substring(0, LONGEST_TEXT) + "...",
        alter.digest(),
        retired,
        removesRows,
        alter.options().stream()
            .anyMatch(option -> option.kind() == TableOption.Kind.AUTO_INCREMENT));
  }

  private static @Nullable String refusal(AlterAction action) {
    if (action instanceof AlterAction.RenameTable) {
      return "renames the table, whose name is in the map";
    }
    if (action instanceof AlterAction.DropForeignKey) {
      return "drops a foreign key that a physical table has of its own";
    }
    if (action instanceof ChangePartitions change) {
      return switch (change.operation()) {
        case ADD, DROP, TRUNCATE, REORGANIZE, COALESCE, REBUILD -> null;
        default -> "has " + change.operation() + " PARTITION, which is for one physical table";
      };
    }
    if (action instanceof TableOption option) {
      return switch (option.kind()) {
        case TABLESPACE, TABLESPACE_FILE, DIRECTORY, CONNECTION -> "names a server's own storage";
        case DEFAULT_CHARACTER_SET ->
            "asks for a default character set, which may differ between shards";
        case AUTO_INCREMENT -> null;
      };
    }
    return null;
  }
}
