package io.quire.control.ddl;

import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.TableRule;
import java.util.List;

/** The catalog of the gateway that runs a change. What it is told here outranks earlier notices. */
public interface ServedTables {
  Catalog current();

  void serve(List<TableStatus> findings);

  void withhold(List<TableRule> rules, String reason);
}
