PRAGMA journal_mode=WAL;
PRAGMA user_version=0;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE skills_store (
	version INTEGER NOT NULL, 
	fingerprint_key BLOB NOT NULL
);
INSERT INTO skills_store VALUES(1,X'02e7fcd33ae45392cb5f988b6c412d624ae4ce2aa10bc9697e250268c6f701bc');
CREATE TABLE skills_keys (
	caller TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	skill TEXT NOT NULL, 
	version TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	state TEXT NOT NULL, 
	applied TEXT NOT NULL, 
	result BLOB, 
	call TEXT NOT NULL, 
	owner BIGINT NOT NULL, 
	at DOUBLE NOT NULL, 
	until DOUBLE NOT NULL, 
	ttl DOUBLE, 
	expires DOUBLE, 
	PRIMARY KEY (caller, "key")
);
INSERT INTO skills_keys VALUES('local','used','shop.order','1.0.0','2ad1e942cec5d89fc006559068a167ce','done','yes',X'226f72646572207468c3a920e88cb622','18f6dd1983ca5c5b007aafc7',525402781173899397,1798868202.8367607593,1798868232.8355281353,86400.0,1798954602.8498961925);
INSERT INTO skills_keys VALUES('local','lost','shop.order','1.0.0','fc5d1c359a193312edea15bf4822b096','running','unknown',NULL,'18f6dd19b5b0e2a8931d9418',2053712597043548645,1798868203.6737818717,1798868233.6729373931,86400.0,NULL);
INSERT INTO skills_keys VALUES('local','run:done:orders[0]','shop.order','1.0.0','5633dfb0802cb2a28cf3f9648ad54d42','done','yes',X'226f726465722074656122','18f6dd1bde412bf1c45d9799',2534593504626304657,1798868212.9448771477,1798868242.9433608054,NULL,NULL);
INSERT INTO skills_keys VALUES('local','run:done:orders[1]','shop.order','1.0.0','e25de644b5f7aa201cd589808fab1bf5','done','yes',X'226f72646572206a616d22','18f6dd1bde916891ca3a6bac',2534593504626304657,1798868212.9498765468,1798868242.9488682746,NULL,NULL);
INSERT INTO skills_keys VALUES('local','run:done:last','shop.order','1.0.0','8afc092aa2086b5b2501717161ad578f','done','yes',X'226f7264657220626f7822','18f6dd1be042ff64fb3681ff',2534593504626304657,1798868212.9777112006,1798868242.9773316383,NULL,NULL);
INSERT INTO skills_keys VALUES('local','run:killed:orders[0]','shop.order','1.0.0','5633dfb0802cb2a28cf3f9648ad54d42','done','yes',X'226f726465722074656122','18f6dd1c4336e399b50c4998',3327930525252610085,1798868214.6409900188,1798868244.6371386051,NULL,NULL);
INSERT INTO skills_keys VALUES('local','run:killed:orders[1]','shop.order','1.0.0','e25de644b5f7aa201cd589808fab1bf5','done','yes',X'226f72646572206a616d22','18f6dd1c433c990d23f2a5ee',3327930525252610085,1798868214.6409900188,1798868244.6379024981,NULL,NULL);
INSERT INTO skills_keys VALUES('local','run:doomed:orders[0]','shop.order','1.0.0','5633dfb0802cb2a28cf3f9648ad54d42','done','yes',X'226f726465722074656122','18f6dd1ca8278017f5b62762',1435652921415892045,1798868216.3370375633,1798868246.3306365013,NULL,NULL);
INSERT INTO skills_keys VALUES('local','run:doomed:orders[1]','shop.order','1.0.0','e25de644b5f7aa201cd589808fab1bf5','done','yes',X'226f72646572206a616d22','18f6dd1ca8983a8518342f61',1435652921415892045,1798868216.3398287296,1798868246.3382935524,NULL,NULL);
INSERT INTO skills_keys VALUES('local','run:unknown:orders[0]','shop.order','1.0.0','5633dfb0802cb2a28cf3f9648ad54d42','done','yes',X'226f726465722074656122','18f6dd1d2b7a00ce5870c71c',1712846003829991574,1798868218.5346345901,1798868248.5338573455,NULL,NULL);
INSERT INTO skills_keys VALUES('local','run:unknown:orders[1]','shop.order','1.0.0','e25de644b5f7aa201cd589808fab1bf5','done','yes',X'226f72646572206a616d22','18f6dd1d2b8c7aa5ba3e171f',1712846003829991574,1798868218.5401875972,1798868248.5354433059,NULL,NULL);
INSERT INTO skills_keys VALUES('local','run:unknown:last','shop.order','1.0.0','8afc092aa2086b5b2501717161ad578f','running','unknown',NULL,'18f6dd1d2dccb67a39dd1850',1712846003829991574,1798868218.5736656188,1798868248.573117733,NULL,NULL);
INSERT INTO skills_keys VALUES('local','run:waiting:refund','shop.refund','1.0.0','ccfd9bf4dca5fddab7574a19fda44497','done','yes',X'22726566756e6420736f617022','18f6dd1d8b6220e3851f7c94',7613719215463726693,1798868220.1436772346,1798868250.1431753635,NULL,NULL);
CREATE TABLE skills_approvals (
	id TEXT NOT NULL, 
	caller TEXT NOT NULL, 
	skill TEXT NOT NULL, 
	version TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	arguments TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	state TEXT NOT NULL, 
	spent_by TEXT, 
	at DOUBLE NOT NULL, 
	ttl DOUBLE, 
	expires DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO skills_approvals VALUES('a0d62afdbd1f','local','shop.delist','1.0.0','0f8160a4c4e0dcb4eb6b00b8dc96aec7','{"item": "pending"}','This skill is destructive.','pending',NULL,1798868204.233052969,3600.0,1798871804.2330529689);
INSERT INTO skills_approvals VALUES('6e6066cabeb2','local','shop.delist','1.0.0','c177c935a5f8f45442c62f9f451d1cae','{"item": "approved"}','This skill is destructive.','approved',NULL,1798868205.799347639,3600.0,1798871807.8291461468);
INSERT INTO skills_approvals VALUES('b9f560462e24','local','shop.delist','1.0.0','ab97e35595a6ace32995386ddfa7f1f7','{"item": "denied"}','This skill is destructive.','denied',NULL,1798868209.8150830268,3600.0,1798871810.7416238785);
INSERT INTO skills_approvals VALUES('ced533820d78','local','shop.delist','1.0.0','e0bd65bda8954f08f13b57830d14d24d','{"item": "soap"}','This skill is destructive.','pending',NULL,1798868220.169293642,604800.0,1799473020.169293642);
CREATE TABLE skills_audit (
	id TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	event TEXT NOT NULL, 
	caller TEXT NOT NULL, 
	skill TEXT NOT NULL, 
	version TEXT, 
	fingerprint TEXT, 
	outcome TEXT NOT NULL, 
	applied TEXT, 
	request_id TEXT, 
	approval_id TEXT, 
	duration_ms DOUBLE, 
	note TEXT, 
	owner BIGINT, 
	PRIMARY KEY (id)
);
INSERT INTO skills_audit VALUES('18f6dd1983ca5c5b007aafc7',1798868202.7897875308,'call','local','shop.order','1.0.0','2ad1e942cec5d89fc006559068a167ce','ok','yes','fd4af5341d820a0d-1',NULL,59.905000000000001138,NULL,525402781173899397);
INSERT INTO skills_audit VALUES('18f6dd19b5b0e2a8931d9418',1798868203.6655898094,'call','local','shop.order','1.0.0','fc5d1c359a193312edea15bf4822b096','running','unknown','1ef88b3eacd038bc-1',NULL,29983.977458998197107,NULL,2053712597043548645);
INSERT INTO skills_audit VALUES('18f6dd19d6f6f3c34596878d',1798868204.2131874561,'call','local','shop.delist','1.0.0','0f8160a4c4e0dcb4eb6b00b8dc96aec7','approval_required','no','167401d3cfda787c-1','a0d62afdbd1f',37.643000000000000682,NULL,713108928688363861);
INSERT INTO skills_audit VALUES('18f6dd1a34386750f2989543',1798868205.7666053772,'call','local','shop.delist','1.0.0','c177c935a5f8f45442c62f9f451d1cae','approval_required','no','0260d40b41973919-1','6e6066cabeb2',80.814999999999997722,NULL,7125059516371361185);
INSERT INTO skills_audit VALUES('18f6dd1aad862829bb05dce1',1798868207.8291461468,'approval','operator:operator','shop.delist','1.0.0','c177c935a5f8f45442c62f9f451d1cae','approved',NULL,NULL,'6e6066cabeb2',NULL,'asked by local',1813848235925797003);
INSERT INTO skills_audit VALUES('18f6dd1b23be8390efb88b14',1798868209.8031806946,'call','local','shop.delist','1.0.0','ab97e35595a6ace32995386ddfa7f1f7','approval_required','no','0ad5d795e849140a-1','b9f560462e24',30.736000000000000653,NULL,6188825386940105650);
INSERT INTO skills_audit VALUES('18f6dd1b5b118cb399ff0134',1798868210.7416238784,'approval','operator:operator','shop.delist','1.0.0','ab97e35595a6ace32995386ddfa7f1f7','denied',NULL,NULL,'b9f560462e24',NULL,'asked by local',1741177545115261686);
INSERT INTO skills_audit VALUES('18f6dd1bb3ec4c0bca3b8656',1798868212.2305054664,'call','local','workflow.restock','1.0.0','a1b6fab00e83ad9ad6db7e4b0ddec590','ok','yes','1b5c7f6194385b82-1',NULL,767.15200000000004364,NULL,2534593504626304657);
INSERT INTO skills_audit VALUES('18f6dd1bde412bf1c45d9799',1798868212.943362236,'call','local','shop.order','1.0.0','5633dfb0802cb2a28cf3f9648ad54d42','ok','yes','1b5c7f6194385b82-1',NULL,11.378000000000000113,NULL,2534593504626304657);
INSERT INTO skills_audit VALUES('18f6dd1bde916891ca3a6bac',1798868212.9488697052,'call','local','shop.order','1.0.0','e25de644b5f7aa201cd589808fab1bf5','ok','yes','1b5c7f6194385b82-1',NULL,9.9760000000000008668,NULL,2534593504626304657);
INSERT INTO skills_audit VALUES('18f6dd1be042ff64fb3681ff',1798868212.9773328303,'call','local','shop.order','1.0.0','8afc092aa2086b5b2501717161ad578f','ok','yes','1b5c7f6194385b82-1',NULL,11.773999999999999133,NULL,2534593504626304657);
INSERT INTO skills_audit VALUES('18f6dd1c1ec3a47245ad859b',1798868214.0253326892,'call','local','workflow.restock','1.0.0','a1b6fab00e83ad9ad6db7e4b0ddec590','running','unknown','7d356dd0aa4472f0-1',NULL,3599999.5980459987185,NULL,3327930525252610085);
INSERT INTO skills_audit VALUES('18f6dd1c4336e399b50c4998',1798868214.6371409892,'call','local','shop.order','1.0.0','5633dfb0802cb2a28cf3f9648ad54d42','ok','yes','7d356dd0aa4472f0-1',NULL,44.756000000000000227,NULL,3327930525252610085);
INSERT INTO skills_audit VALUES('18f6dd1c433c990d23f2a5ee',1798868214.6379036903,'call','local','shop.order','1.0.0','e25de644b5f7aa201cd589808fab1bf5','ok','yes','7d356dd0aa4472f0-1',NULL,43.658999999999998919,NULL,3327930525252610085);
INSERT INTO skills_audit VALUES('18f6dd1c808d019d24d4f29a',1798868215.6658091545,'call','local','workflow.restock','1.0.0','d261afb16d43af7d9b60883768024715','running','unknown','4c67ccf71e46e31a-1',NULL,3599999.4930990017018,NULL,1435652921415892045);
INSERT INTO skills_audit VALUES('18f6dd1ca8278017f5b62762',1798868216.3306396007,'call','local','shop.order','1.0.0','5633dfb0802cb2a28cf3f9648ad54d42','ok','yes','4c67ccf71e46e31a-1',NULL,36.77400000000000091,NULL,1435652921415892045);
INSERT INTO skills_audit VALUES('18f6dd1ca8983a8518342f61',1798868216.3382987976,'call','local','shop.order','1.0.0','e25de644b5f7aa201cd589808fab1bf5','ok','yes','4c67ccf71e46e31a-1',NULL,36.649000000000000909,NULL,1435652921415892045);
INSERT INTO skills_audit VALUES('18f6dd1d052dd7a7d370650a',1798868217.8904521465,'call','local','workflow.restock','1.0.0','a1b6fab00e83ad9ad6db7e4b0ddec590','running','unknown','95f8dedfca39131d-1',NULL,3599998.5837719994596,NULL,1712846003829991574);
INSERT INTO skills_audit VALUES('18f6dd1d2b7a00ce5870c71c',1798868218.5338594914,'call','local','shop.order','1.0.0','5633dfb0802cb2a28cf3f9648ad54d42','ok','yes','95f8dedfca39131d-1',NULL,14.269999999999999573,NULL,1712846003829991574);
INSERT INTO skills_audit VALUES('18f6dd1d2b8c7aa5ba3e171f',1798868218.5354447364,'call','local','shop.order','1.0.0','e25de644b5f7aa201cd589808fab1bf5','ok','yes','95f8dedfca39131d-1',NULL,21.96799999999999997,NULL,1712846003829991574);
INSERT INTO skills_audit VALUES('18f6dd1d2dccb67a39dd1850',1798868218.5731198787,'call','local','shop.order','1.0.0','8afc092aa2086b5b2501717161ad578f','running','unknown','95f8dedfca39131d-1',NULL,29992.070217000218689,NULL,1712846003829991574);
INSERT INTO skills_audit VALUES('18f6dd1d72dd03964462301b',1798868219.7296462059,'call','local','workflow.retire','1.0.0','0fe683b078e8dc5e1034a91287f32681','approval_required','yes','a928c6e34ca704c0-1','ced533820d78',506.06299999999998819,NULL,7613719215463726693);
INSERT INTO skills_audit VALUES('18f6dd1d8b6220e3851f7c94',1798868220.143176794,'call','local','shop.refund','1.0.0','ccfd9bf4dca5fddab7574a19fda44497','ok','yes','a928c6e34ca704c0-1',NULL,15.401999999999999246,NULL,7613719215463726693);
INSERT INTO skills_audit VALUES('18f6dd1d8c537edd5a7152ac',1798868220.1590454578,'call','local','shop.delist','1.0.0','e0bd65bda8954f08f13b57830d14d24d','approval_required','no','a928c6e34ca704c0-1','ced533820d78',28.201000000000000511,NULL,7613719215463726693);
INSERT INTO skills_audit VALUES('18f6dd1e091f603886f636b9',1798868222.2497763633,'call','local','workflow.retire','1.0.0','0307910f98ab663e2fa951262761d73f','run.stopped','no','cd622dfe5f118a1a-1',NULL,20.024000000000000908,NULL,8366067337969995668);
INSERT INTO skills_audit VALUES('18f6dd1e74b4b25927e409a6',1798868224.0510571003,'disable','operator:operator','shop.greet@2',NULL,NULL,'ok',NULL,NULL,NULL,NULL,NULL,352853063221497723);
CREATE TABLE skills_locks (
	name TEXT NOT NULL, 
	call TEXT NOT NULL, 
	owner BIGINT NOT NULL, 
	until DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO skills_locks VALUES('e00a944ac62cb3ed9fdf7ba3239faf9c','18f6dd19b5b0e2a8931d9418',2053712597043548645,1798868233.6729378699);
INSERT INTO skills_locks VALUES('eba4ad446b4a0b29ab71a7ac5c2bf36f','18f6dd1d2dccb67a39dd1850',1712846003829991574,1798868248.5731182099);
CREATE TABLE skills_runs (
	id TEXT NOT NULL, 
	uid TEXT NOT NULL, 
	workflow TEXT NOT NULL, 
	version TEXT NOT NULL, 
	caller TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	owed TEXT, 
	status TEXT NOT NULL, 
	wish TEXT, 
	stint INTEGER NOT NULL, 
	void INTEGER NOT NULL, 
	owner BIGINT, 
	lease DOUBLE NOT NULL, 
	approval TEXT, 
	at DOUBLE NOT NULL, 
	updated DOUBLE NOT NULL, 
	steps TEXT, 
	settled TEXT, 
	ending TEXT, 
	origin TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO skills_runs VALUES('done','4cad51ab61f5b4e4bf18f3a2','workflow.restock','1.0.0','local','b30b38493d865174305afc356e5a281c9f387c25b0d3dbd1543279b37313841d',NULL,'done',NULL,1,0,2534593504626304657,1798868212.9939556121,NULL,1798868212.2403242588,1798868212.9939556121,'{"price": "done", "orders": "done", "pause": "done", "last": "done"}',NULL,'["done","yes",{"price":"stored","orders":["order tea","order jam"]},null]','{"format":1,"file":"restock.yaml","workflow":{"format":1,"name":"restock","inputs":{"items":{"type":"array","items":{"type":"string"}},"last":{"type":"string","default":"box"}},"steps":{"price":{"skill":"shop.quote@1","with":{"item":"basket"}},"orders":{"skill":"shop.order@1","needs":["price"],"each":"${{ inputs.items }}","with":{"item":"${{ item }}"},"undo":{"skill":"shop.refund","with":{"item":"${{ item }}"}}},"pause":{"skill":"shop.quote","needs":["orders"],"with":{"item":"postage"}},"last":{"skill":"shop.order","needs":["pause"],"with":{"item":"${{ inputs.last }}"}}},"output":{"price":"${{ steps.price }}","orders":"${{ steps.orders }}"}},"pins":{"shop.quote@1":"shop.quote@1","shop.order@1":"shop.order@1","shop.refund":"shop.refund@1","shop.quote":"shop.quote@1","shop.order":"shop.order@1"},"inputs":{"items":["tea","jam"],"last":"box"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"1b5c7f6194385b82-1"}');
INSERT INTO skills_runs VALUES('killed','1d959c8851555437427e5740','workflow.restock','1.0.0','local','b30b38493d865174305afc356e5a281c9f387c25b0d3dbd1543279b37313841d',NULL,'running',NULL,1,0,3327930525252610085,1798868244.6409900187,NULL,1798868214.0336773395,1798868214.6409900188,'{"price": "done", "orders": "running"}',NULL,NULL,'{"format":1,"file":"restock.yaml","workflow":{"format":1,"name":"restock","inputs":{"items":{"type":"array","items":{"type":"string"}},"last":{"type":"string","default":"box"}},"steps":{"price":{"skill":"shop.quote@1","with":{"item":"basket"}},"orders":{"skill":"shop.order@1","needs":["price"],"each":"${{ inputs.items }}","with":{"item":"${{ item }}"},"undo":{"skill":"shop.refund","with":{"item":"${{ item }}"}}},"pause":{"skill":"shop.quote","needs":["orders"],"with":{"item":"postage"}},"last":{"skill":"shop.order","needs":["pause"],"with":{"item":"${{ inputs.last }}"}}},"output":{"price":"${{ steps.price }}","orders":"${{ steps.orders }}"}},"pins":{"shop.quote@1":"shop.quote@1","shop.order@1":"shop.order@1","shop.refund":"shop.refund@1","shop.quote":"shop.quote@1","shop.order":"shop.order@1"},"inputs":{"items":["tea","jam"],"last":"box"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"7d356dd0aa4472f0-1"}');
INSERT INTO skills_runs VALUES('doomed','4fdeef3c4f36231c5cd5f3d5','workflow.restock','1.0.0','local','36fcccb53ec374e9e4563998b1590db3281b6ee0864c6005c38ed3a19ba0d466',NULL,'running',NULL,1,0,1435652921415892045,1798868246.2603394984,NULL,1798868215.681928873,1798868216.2603394985,'{"price": "running"}',NULL,NULL,'{"format":1,"file":"restock.yaml","workflow":{"format":1,"name":"restock","inputs":{"items":{"type":"array","items":{"type":"string"}},"last":{"type":"string","default":"box"}},"steps":{"price":{"skill":"shop.quote@1","with":{"item":"basket"}},"orders":{"skill":"shop.order@1","needs":["price"],"each":"${{ inputs.items }}","with":{"item":"${{ item }}"},"undo":{"skill":"shop.refund","with":{"item":"${{ item }}"}}},"pause":{"skill":"shop.quote","needs":["orders"],"with":{"item":"postage"}},"last":{"skill":"shop.order","needs":["pause"],"with":{"item":"${{ inputs.last }}"}}},"output":{"price":"${{ steps.price }}","orders":"${{ steps.orders }}"}},"pins":{"shop.quote@1":"shop.quote@1","shop.order@1":"shop.order@1","shop.refund":"shop.refund@1","shop.quote":"shop.quote@1","shop.order":"shop.order@1"},"inputs":{"items":["tea","jam"],"last":"caviar"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"4c67ccf71e46e31a-1"}');
INSERT INTO skills_runs VALUES('unknown','69347709edf24f7754c764fa','workflow.restock','1.0.0','local','b30b38493d865174305afc356e5a281c9f387c25b0d3dbd1543279b37313841d',NULL,'running',NULL,1,0,1712846003829991574,1798868248.4451355933,NULL,1798868217.9113209247,1798868218.4451355933,'{}',NULL,NULL,'{"format":1,"file":"restock.yaml","workflow":{"format":1,"name":"restock","inputs":{"items":{"type":"array","items":{"type":"string"}},"last":{"type":"string","default":"box"}},"steps":{"price":{"skill":"shop.quote@1","with":{"item":"basket"}},"orders":{"skill":"shop.order@1","needs":["price"],"each":"${{ inputs.items }}","with":{"item":"${{ item }}"},"undo":{"skill":"shop.refund","with":{"item":"${{ item }}"}}},"pause":{"skill":"shop.quote","needs":["orders"],"with":{"item":"postage"}},"last":{"skill":"shop.order","needs":["pause"],"with":{"item":"${{ inputs.last }}"}}},"output":{"price":"${{ steps.price }}","orders":"${{ steps.orders }}"}},"pins":{"shop.quote@1":"shop.quote@1","shop.order@1":"shop.order@1","shop.refund":"shop.refund@1","shop.quote":"shop.quote@1","shop.order":"shop.order@1"},"inputs":{"items":["tea","jam"],"last":"box"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"95f8dedfca39131d-1"}');
INSERT INTO skills_runs VALUES('waiting','f0d20d165e81e7c50037b6fe','workflow.retire','1.0.0','local','68d4bfb114969b77f45aaae23df747f8268a76113f45560e22605a38b808feaf',NULL,'waiting',NULL,1,0,7613719215463726693,1798868220.2274050713,'ced533820d78',1798868219.7361893653,1798868220.2274050713,'{"refund": "done", "delist": "waiting"}',NULL,'["waiting","yes",null,{"code":"approval_required","message":"The run waiting waits at step delist. A person must approve that, with `skills approvals approve ced533820d78`. A worker then continues the run; so does `skills runs resume waiting`, or repeating this call.","retryable":false,"details":{"run_id":"waiting","step":"delist","approval_id":"ced533820d78","approval_ids":["ced533820d78"]}}]','{"format":1,"file":"retire.yaml","workflow":{"name":"retire","inputs":{"item":"string"},"steps":{"refund":{"skill":"shop.refund","with":{"item":"${{ inputs.item }}"}},"delist":{"skill":"shop.delist","needs":["refund"],"with":{"item":"${{ inputs.item }}"}}},"output":"${{ steps.delist }}"},"pins":{"shop.refund":"shop.refund@1","shop.delist":"shop.delist@1"},"inputs":{"item":"soap"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"a928c6e34ca704c0-1"}');
INSERT INTO skills_runs VALUES('queued','0a4984d77eed6e4596c68f08','workflow.retire','1.0.0','local','25707343121a96d46a48cab966f9b84db43e7cb599a8ac9cd11d8ae697e64073',NULL,'queued',NULL,0,0,NULL,1798868222.260115385,NULL,1798868222.260115385,1798868222.260115385,NULL,NULL,NULL,'{"format":1,"file":"retire.yaml","workflow":{"name":"retire","inputs":{"item":"string"},"steps":{"refund":{"skill":"shop.refund","with":{"item":"${{ inputs.item }}"}},"delist":{"skill":"shop.delist","needs":["refund"],"with":{"item":"${{ inputs.item }}"}}},"output":"${{ steps.delist }}"},"pins":{"shop.refund":"shop.refund@1","shop.delist":"shop.delist@1"},"inputs":{"item":"salt"},"caller":{"id":"local","scopes":["*"],"claims":{}},"metadata":{},"request_id":"cd622dfe5f118a1a-1"}');
CREATE TABLE skills_switches (
	pattern TEXT NOT NULL, 
	PRIMARY KEY (pattern)
);
INSERT INTO skills_switches VALUES('shop.greet@2');
CREATE INDEX ix_skills_keys_expires ON skills_keys (expires);
CREATE INDEX skills_approvals_by_call ON skills_approvals (caller, fingerprint);
CREATE INDEX ix_skills_approvals_expires ON skills_approvals (expires);
CREATE INDEX skills_audit_in_doubt ON skills_audit (fingerprint) WHERE applied = 'unknown';
CREATE INDEX ix_skills_runs_owed ON skills_runs (owed);
CREATE INDEX ix_skills_runs_at ON skills_runs (at);
CREATE INDEX ix_skills_runs_status ON skills_runs (status);
COMMIT;
