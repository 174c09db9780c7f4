package io.quire.bench;

import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;

/**
 * The parts of the benchmark, in the order in which they run. Each leaves the orders as they were.
 */
enum Section {
  PAGES,
  TRIGGERLESS,
  TRANSACTIONS,
  GATHERED,
  STREAMING,
  CLIENTS,
  STARTUP;

  List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    return switch (this) {
      case PAGES -> PagesAndCounts.measure(stage, stage.rounds());
      case TRIGGERLESS -> WithoutTriggers.measure(stage);
      case TRANSACTIONS -> Transactions.measure(stage);
      case GATHERED -> Reports.measure(stage, stage.rounds());
      case STREAMING -> Streaming.measure(stage);
      case CLIENTS -> List.of(ManyClients.measure(stage));
      case STARTUP -> List.of(StartUp.measure(stage));
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
