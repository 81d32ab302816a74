package com.example;

import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.search.SearcherManager;
import org.apache.lucene.store.MMapDirectory;

public class Main {
  public static void main(String[] arguments) throws Exception {
    IndexWriter writer = new IndexWriter(new MMapDirectory(Path.of("index")), new IndexWriterConfig());
    SearcherManager searchers = new SearcherManager(writer, null);
    Random random = new Random(1);
    Workload.repeat(1000, index -> {
      StringBuilder text = new StringBuilder();
      random.ints(60, 0, 1_000_000).forEach(word -> text.append(Integer.toString(word, 36)).append(' '));
      writer.addDocument(List.of(new TextField("body", text.toString(), Field.Store.YES)));
      if (index % 1500 == 0) {
        searchers.maybeRefresh();
      }
      Workload.signalProgress(index, 20_000);
    });
  }
}
