package io.quire.it.fuzz;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Tables of every method with random unique and foreign keys, and views of them. They all have the
 * same columns, and few values, so that rows often meet. No key follows from the shard key.
 */
record KeyedSchema(Type code, List<String> statements) {
  static final List<String> COLUMNS =
      List.of("id", "k", "create_time", "g", "code", "parent_id", "parent_code", "parent_g");
  static final List<String> VIEWS = List.of("filtered", "joined", "grouped", "nested");
  static final int IDS = 30;

  private static final List<Type> CODES =
      Type.ALL.stream()
          .filter(Type::isIndexable)
          // MySQL has no foreign keys that compare approximate values in a stated way.
          .filter(type -> !type.sql().matches("FLOAT|DOUBLE"))
          .toList();

  static KeyedSchema random(Dice dice) {
    Type code = dice.oneIn(3) ? Type.FOLDED : dice.pick(CODES);
    List<String> statements = new ArrayList<>();
    statements.add("DROP VIEW IF EXISTS " + String.join(", ", VIEWS));
    statements.add("SET foreign_key_checks = 0");
    Table.NAMES.forEach(name -> statements.add("DROP TABLE IF EXISTS " + name));
    statements.add("SET foreign_key_checks = 1");

    List<String> unmade = new ArrayList<>(Table.NAMES);
    List<String> parents = new ArrayList<>();
    List<String> withUniqueCode = new ArrayList<>();
    List<String> withUniquePair = new ArrayList<>();
    while (!unmade.isEmpty()) {
      String name = unmade.remove(dice.below(unmade.size()));
      List<String> keys = new ArrayList<>(List.of("PRIMARY KEY (id)"));
      switch (dice.below(6)) {
        case 0, 1 -> {
          keys.add("UNIQUE (code)");
          withUniqueCode.add(name);
        }
        case 2 -> {
          keys.add("UNIQUE (code, g)");
          withUniquePair.add(name);
        }
        case 3 -> keys.add(code.sort() == Type.Sort.TEXT ? "UNIQUE (code(1), g)" : "UNIQUE (k, g)");
        case 4 -> keys.add("UNIQUE (code, k), UNIQUE (g, create_time)");
        default -> {}
      }
      parents.add(name);
      List<String> references = new ArrayList<>();
      if (!dice.oneIn(4)) {
        references.add(
            reference(dice.oneIn(4) ? "k" : "parent_id", dice.pick(parents), "id", dice));
      }
      if (!withUniquePair.isEmpty() && dice.oneIn(3)) {
        references.add(
            reference("parent_code, parent_g", dice.pick(withUniquePair), "code, g", dice));
      } else if (!withUniqueCode.isEmpty() && dice.oneIn(3)) {
        references.add(reference("parent_code", dice.pick(withUniqueCode), "code", dice));
      }
      boolean later = dice.oneIn(3);
      statements.add(
          "CREATE TABLE %s (%s, %s)"
              .formatted(
                  name,
                  columns(code),
                  Stream.concat(keys.stream(), later ? Stream.empty() : references.stream())
                      .collect(joining(", "))));
      if (later) {
        references.forEach(each -> statements.add("ALTER TABLE " + name + " ADD " + each));
      }
    }
    statements.addAll(views(dice));
    return new KeyedSchema(code, statements);
  }

  private static String columns(Type code) {
    return "id INT NOT NULL, k INT, create_time DATETIME NOT NULL, g INT, code %1$s NULL,"
            .formatted(code.sql())
        + " parent_id INT, parent_code %s NULL, parent_g INT,".formatted(code.sql())
        + " changed DATETIME DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP INVISIBLE";
  }

  private static String reference(String columns, String parent, String key, Dice dice) {
    return "FOREIGN KEY (%s) REFERENCES %s (%s)".formatted(columns, parent, key)
        + dice.pick(
            "",
            " ON DELETE RESTRICT",
            " ON DELETE CASCADE",
            " ON DELETE CASCADE",
            " ON DELETE SET NULL")
        + dice.pick(
            "",
            " ON UPDATE NO ACTION",
            " ON UPDATE CASCADE",
            " ON UPDATE CASCADE",
            " ON UPDATE SET NULL");
  }

  /** Each has the columns id, k and g, of which the first is unique. */
  private static List<String> views(Dice dice) {
    return List.of(
        "CREATE VIEW filtered AS SELECT * FROM %s WHERE g <> %d"
            .formatted(dice.pick(Table.NAMES), dice.below(4)),
        "CREATE VIEW joined (id, k, g) AS SELECT x.id, y.k, x.g + 1 FROM %s x %sJOIN %s y ON y.id = x.%s"
            .formatted(
                dice.pick(Table.NAMES),
                dice.maybe(2, "LEFT "),
                dice.pick(Table.NAMES),
                dice.pick("parent_id", "k", "id")),
        "CREATE VIEW grouped AS SELECT MIN(id) AS id, k, SUM(g) AS g FROM %s GROUP BY k"
            .formatted(dice.pick(Table.NAMES)),
        "CREATE VIEW nested AS SELECT id, k, g FROM %s WHERE id NOT IN (SELECT id FROM %s WHERE g = 1)"
            .formatted(dice.pick("filtered", "joined", "grouped"), dice.pick(Table.NAMES)));
  }

  String value(String column, Dice dice) {
    return switch (column) {
      case "id" -> Integer.toString(dice.below(IDS));
      case "create_time" -> dice.pick(Type.DATETIME.values());
      case "k", "parent_id" -> dice.oneIn(3) ? "NULL" : Integer.toString(dice.below(IDS));
      case "g" -> dice.oneIn(6) ? "NULL" : Integer.toString(dice.below(6));
      case "parent_g" -> dice.oneIn(3) ? "NULL" : Integer.toString(dice.below(6));
      case "parent_code" -> dice.oneIn(2) ? "NULL" : dice.pick(code.values());
      default -> dice.oneIn(3) ? "NULL" : dice.pick(code.values());
    };
  }
}
