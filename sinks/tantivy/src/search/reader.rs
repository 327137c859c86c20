//! The public reader.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tantivy::collector::TopDocs;
use tantivy::schema::Field;
use tantivy::tokenizer::TokenizerManager;
use tantivy::{Index, ReloadPolicy, Searcher};

use super::Hit;
use super::query::Plan;
use crate::error::Result;
use crate::folder::{Catalog, Manifest, read_meta};
use crate::{IndexError, Mapping, SearchError, lock};

/// Searches an index as of its last commit, in the sink's process or in another. Clones share their open files.
///
/// A search reads files on the calling thread.
#[derive(Clone)]
pub struct SearchReader(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    tokenizers: TokenizerManager,
    latest: Mutex<Option<Arc<View>>>,
}

/// One commit.
pub(super) struct View {
    pub searcher: Searcher,
    pub catalog: Catalog,
    pub table_field: Field,
    has_own_schema: bool,
    meta: Vec<u8>,
}

impl SearchReader {
    /// Opens the index in `folder`, whether or not a sink is writing to it.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self, SearchError> {
        let reader = Self::new(folder.into(), Mapping::automatic().tokenizers);
        reader.view()?;
        Ok(reader)
    }

    pub(crate) fn new(folder: PathBuf, tokenizers: TokenizerManager) -> Self {
        Self(Arc::new(Shared { folder, tokenizers, latest: Mutex::default() }))
    }

    /// The best `limit` rows of all tables, best first.
    ///
    /// | Query | Finds |
    /// |---|---|
    /// | `red chair` | both words, in any text columns |
    /// | `"red chair"`, `cha*` | a phrase; a word's start |
    /// | `city:zurich`, `id:7` | a word or a value in one column |
    /// | `total:[10 TO 20]`, `created_at:>=2024-01-01` | a range |
    /// | `(red OR blue) -chair` | either word, without a third |
    /// | `*` | every row |
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Hit>, SearchError> {
        self.find(None, query, limit)
    }

    /// As [`search`](Self::search), within `database.table`, or within the tables of that name if it has no database.
    pub fn search_table(&self, table: &str, query: &str, limit: usize) -> Result<Vec<Hit>, SearchError> {
        self.find(Some(table), query, limit)
    }

    /// tantivy's own searcher of the last commit, for an index with a [`Mapping`]. Take a new one for each query.
    pub fn searcher(&self) -> Result<Searcher, SearchError> {
        Ok(self.view()?.searcher.clone())
    }

    fn find(&self, table: Option<&str>, query: &str, limit: usize) -> Result<Vec<Hit>, SearchError> {
        let view = self.view()?;
        if view.has_own_schema {
            return Err(SearchError::OwnSchema);
        }
        let plan = Plan::new(&view, table, query)?;
        let hits = || -> Result<_> {
            // The collector allocates by its limit.
            let limit = if limit > 10_000 { limit.min(plan.query.count(&view.searcher)?) } else { limit };
            if limit == 0 {
                return Ok(Vec::new());
            }
            let best = view.searcher.search(&plan.query, &TopDocs::with_limit(limit).order_by_score())?;
            best.into_iter().map(|(score, address)| Hit::read(&view, address, score, &plan.phrases)).collect()
        };
        Ok(hits().map_err(|cause| IndexError::new(&self.0.folder, cause))?)
    }

    /// Each call looks for a new commit, which costs one small read, and leaves no delay and no watching thread.
    fn view(&self) -> Result<Arc<View>, IndexError> {
        let mut latest = lock(&self.0.latest);
        let view = self.0.refresh(latest.take()).map_err(|cause| IndexError::new(&self.0.folder, cause))?;
        Ok(latest.insert(view).clone())
    }
}

impl Shared {
    fn refresh(&self, known: Option<Arc<View>>) -> Result<Arc<View>> {
        let missing = || IndexError::Missing(self.folder.clone());
        let read = || -> Result<_> { Ok(read_meta(&self.folder)?.ok_or_else(missing)?) };
        let manifest = |meta: &[u8]| -> Result<_> { Ok(Manifest::from_meta(&self.folder, meta)?.ok_or_else(missing)?) };
        let mut meta = read()?;
        if let Some(known) = known.filter(|known| known.meta == meta) {
            return Ok(known);
        }
        loop {
            let before = manifest(&meta)?;
            let view = self.load(meta, &before);
            // A commit in between may have changed the tables, and deleted their old files.
            meta = read()?;
            if manifest(&meta)?.catalog == before.catalog {
                return view.map(Arc::new);
            }
        }
    }

    fn load(&self, meta: Vec<u8>, manifest: &Manifest) -> Result<View> {
        let catalog = Catalog::load(&self.folder, &manifest.catalog)?;
        let mut index = Index::open_in_dir(&self.folder)?;
        index.set_tokenizers(self.tokenizers.clone());
        let searcher = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        let table_field = index.schema().get_field(Mapping::TABLE_FIELD)?;
        Ok(View { searcher, catalog, table_field, has_own_schema: manifest.mapping.is_some(), meta })
    }
}

impl fmt::Debug for SearchReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SearchReader").field(&self.0.folder).finish()
    }
}
